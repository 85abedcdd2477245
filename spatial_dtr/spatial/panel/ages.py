"""Converting the prevalence of children under five to that at ages 2 to 10, which is modelled."""

import numpy as np
from scipy.special import logit

from spatial_dtr.inputs.columns import texts
from spatial_dtr.inputs.names import loose_key
from spatial_dtr.spatial.panel.rows import PanelRows

# Prevalence at 6 to 59 months and at 2 to 10 years in Griffin's model at equilibrium, with 40% of
# cases treated (the equations of mrc-ide/malariaEquilibrium).
_UNDER_FIVE = logit([0.0064, 0.0336, 0.0701, 0.1476, 0.2300, 0.3163, 0.4077, 0.5046, 0.6097])
_TWO_TO_TEN = logit([0.01, 0.05, 0.10, 0.20, 0.30, 0.40, 0.50, 0.60, 0.70])
# On the logit scale. About the spread of the shift as treatment goes from none to 80% of cases.
CONVERSION_ERROR = 0.1

_YEARS, _MONTHS = ("", "y", "yrs", "years", "ans"), ("m", "mo", "months", "mois")
_YOUNG_YEARS = "0-4", "0-5", "0.5-5", "<5", "u5", "under 5", "under five", "moins de 5"
_SPELLINGS = {
    False: [(span, _YEARS) for span in ("2-10", "2-9", "pfpr 2-10")],
    True: [
        *((span, _YEARS) for span in _YOUNG_YEARS),
        *((span, ("", *_MONTHS)) for span in ("6-59", "0-59")),
    ],
}
_IS_UNDER_FIVE = {
    loose_key(f"{span.replace('-', to)} {unit}"): is_young
    for is_young, spans in _SPELLINGS.items()
    for span, units in spans
    for unit in units
    for to in ("-", " to ", " à ")
}


def under_five(rows: PanelRows, measured: np.ndarray, default: str | None) -> np.ndarray:
    """[rows] true for a `measured` value of children under five, by `ages` or else `default`."""
    ages = np.full(len(measured), "", object)
    if rows.offers("ages"):
        ages = texts(rows.table, rows.column("ages"))
    meaning = {text: _IS_UNDER_FIVE.get(loose_key(text or default or "2-10")) for text in set(ages)}
    problem = (
        ", which cannot be converted to ages 2 to 10. Write '2-10' or '6-59 months' if it is one "
        "of those, or else convert the value yourself."
    )
    rows.refuse("ages", measured & np.array([meaning[text] is None for text in ages]), problem)
    if default is None and (ages != "").any():
        problem = ", but other rows give their ages. Fill it in."
        rows.refuse("ages", measured & (ages == ""), problem)
    return measured & np.array([bool(meaning[text]) for text in ages])


def shift_to_modelled_ages(under_five_logit: np.ndarray) -> np.ndarray:
    """What to add to a logit of children under five."""
    return np.interp(under_five_logit, _UNDER_FIVE, _TWO_TO_TEN - _UNDER_FIVE)
