"""The command that opens the live page."""

import gc
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spatial_dtr


def serve(
    study: Annotated[
        Path | None, Argument(metavar="[STUDY.toml]", help="Without one, drop files on the page.")
    ] = None,
    port: Annotated[int, Option(help="The port. Default: any free one.", show_default=False)] = 0,
    browser: Annotated[bool, Option(help="Open the page in the web browser.", metavar="")] = True,
    work: Annotated[
        Path | None, Option(help="The folder that keeps your work.", metavar="DIR")
    ] = None,
) -> None:
    """Plan on a live page in the web browser, on this computer and with no network."""
    gc.set_threshold(20_000)  # unlike other commands, it runs for hours and replaces its plans
    spatial_dtr.serve(study, port=port, browser=browser, work=work)
