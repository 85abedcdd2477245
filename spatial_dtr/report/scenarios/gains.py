"""Who gains or loses between two plans, as part of a page."""

from markupsafe import Markup

from spatial_dtr.core.phrases import Language
from spatial_dtr.report.pages import wording
from spatial_dtr.spatial.planning.gains_and_losses import GainsAndLosses


def gains_html(change: GainsAndLosses, language: Language = "en") -> Markup:
    """A lead, and then the zones that lose and those that gain. Each row has a `data-zone-id`."""
    return wording("scenarios/gains.jinja", language).show(change)
