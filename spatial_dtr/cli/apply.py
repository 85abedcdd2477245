"""The command that uses a saved policy."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spatial_dtr
from spatial_dtr.cli import flags
from spatial_dtr.cli.flags import flag
from spatial_dtr.core.errors import InputError
from spatial_dtr.report.destinations import check_file

CAP = "A cap on treatment, for a treatment rule"


def apply(
    policy: Annotated[
        Path, Argument(metavar="DIR", help="A result folder, or a policy's .json file.")
    ],
    table: Annotated[Path, Argument(metavar="TABLE", help="The history so far.")],
    out: Annotated[Path, Option(metavar="FILE", help="The CSV file for the decisions.")],
    max_treated: Annotated[
        float | None, flag(CAP, "The largest share of this table, as in 0.3.", metavar="SHARE")
    ] = None,
    max_people: Annotated[int | None, flag(CAP, "At most this many people.", metavar="N")] = None,
    control: Annotated[
        str | None, flag(CAP, "The arm that is no treatment. Default: as learned.", metavar="LABEL")
    ] = None,
    seed: Annotated[
        int | None, flag(CAP, "Fixes the lot that decides between equal people. Default: 0.")
    ] = None,
) -> None:
    """Use a saved policy on new data."""
    from spatial_dtr.core.policy import policy_file
    from spatial_dtr.report.csv_files import write_csv

    if out.suffix.lower() != ".csv" or out.is_dir():
        raise InputError(f"--out is {out}. Name a file that ends in .csv.")
    check_file(out, [table, policy_file(policy)])
    saved = spatial_dtr.load_policy(policy)
    cap = flags.given(max_treated=max_treated, max_people=max_people)
    if cap and not saved.kind.startswith("rule"):
        raise InputError(f"{policy} is not a treatment rule, so it takes no cap on treatment.")
    cap |= flags.given(control=control, seed=seed) if cap else {}
    actions = saved.decisions(spatial_dtr.read_table(table), **cap)
    write_csv(actions, out)
    for note in actions.attrs.get("notes", ()):
        print(f"Note: {note}")
    print(f"Wrote {len(actions):,} decisions to {out}, as {', '.join(map(str, actions.columns))}")
