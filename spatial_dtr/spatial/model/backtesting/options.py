"""A back-test's options. This loads nothing heavy, since --help reads it."""

from typing import Annotated

from spatial_dtr.core.schema import Flag, option, whole_number
from spatial_dtr.spatial.model.options import MODEL, ModelOptions


class BacktestOptions(ModelOptions):
    """All that a back-test depends on, but its tables."""

    horizon: Annotated[int, *whole_number(1, 8)] = option(
        3,
        "The number of years to forecast. A study file's `horizon` is the plan's, and is not used.",
        flag=Flag(MODEL),
    )
