"""The `spatial-dtr` command."""

import atexit
import gc
import io
import signal
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperGroup

import spatial_dtr
from spatial_dtr.cli import apply, flags, maps, prepare, recall, rule, serve
from spatial_dtr.cli.jobs import Job
from spatial_dtr.cli.streams import escaping
from spatial_dtr.core.caches import keep_compiled_programs
from spatial_dtr.core.errors import InputError, SpatialDtrError, needing_extras

STUDY_COMMANDS = "plan", "backtest", "scenarios"


class Commands(TyperGroup):
    """Builds a command that reads a study only when it is named, since that loads the schema."""

    def list_commands(self, ctx: Any) -> list[str]:
        first, second, *others = super().list_commands(ctx)
        return [first, second, *STUDY_COMMANDS, *others]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in STUDY_COMMANDS:
            return super().get_command(ctx, cmd_name)
        from spatial_dtr.cli.spatial import command

        return command(cmd_name)


app = typer.Typer(
    cls=Commands,
    help=spatial_dtr.__doc__,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


@app.command()
def demo(
    job: Annotated[
        Literal["malaria", "recall", "rule"], typer.Argument(help="Which job to show.")
    ] = "malaria",
    out: Annotated[
        Path | None,
        typer.Option(help="The folder for the results. Default: out/<job>.", metavar="DIR"),
    ] = None,
    seed: flags.Seed = 0,
    language: flags.ReportLanguage = None,
) -> None:
    """Run one of the three jobs on synthetic data."""
    out, language = out or Path("out", job), language or "en"
    if job != "malaria" and language != "en":
        raise InputError(f"The {job} report is in English only. Leave out --language.")
    work = Job("plan" if job == "malaria" else job, out)
    options: dict[str, object] = {"seed": seed, "synthetic": True}
    if job == "recall":
        work.run({"visits": spatial_dtr.demo_visits(), "covariates": "all", **options})
    elif job == "rule":
        design = {"treatment": "treatment", "outcome": "score", "propensity": 0.5}
        options["covariates"] = "all"
        work.run({"table": spatial_dtr.demo_trial(), **design, **options})
    else:
        from spatial_dtr.examples.malaria import DEMO_STUDY

        zones, panel = spatial_dtr.demo_data()
        work.run({"panel": panel, "zones": zones, **DEMO_STUDY, **options}, language=language)


app.command(cls=prepare.ManyFiles)(prepare.prepare)
app.command()(serve.serve)
app.command("map")(maps.draw)
app.command()(recall.recall)
app.command()(rule.rule)
app.command()(apply.apply)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names may not fit a console's encoding
    keep_compiled_programs()
    gc.set_threshold(1_000_000)  # imports and tracing make many objects, and little garbage
    atexit.register(gc.freeze)  # nor need they be collected on the way out

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # tidy up, as after Ctrl-C

    with escaping():
        try:
            with needing_extras():
                app(prog_name="spatial-dtr")
        except (SpatialDtrError, OSError) as error:
            print(f"Error: {error}", file=sys.stderr)
            sys.exit(2)
