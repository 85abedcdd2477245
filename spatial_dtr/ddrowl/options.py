"""The choices that a user can make about how a rule is learned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

from spatial_dtr.core.choices import require_choice, require_range
from spatial_dtr.core.errors import InputError

Network = Literal["mlp", "dkl"]
Method = Literal["ddrowl", "rwl", "owl"]


@dataclass(kw_only=True, eq=False, repr=False)
class RuleOptions:
    """The keywords of `learn_rule`, and the parameters of the estimator `DDROWL`.

    They are kept as given and checked only before a fit, as scikit-learn requires.

    Attributes:
        network: "mlp" for feed-forward networks, or "dkl" for deep kernel learning.
        method: "ddrowl" is doubly robust, "rwl" residual-weighted and "owl" outcome-weighted.
        minimise: Whether lower outcomes are better.
        event: The label of the outcome that counts as 1, or the status that means the event.
        horizon: For a censored time, the time up to which it is counted. By default it is found.
        max_treated: The largest share of people who may be advised an arm other than `control`.
        control: The arm that is no treatment. By default it is found from its label.
        propensity_model, outcome_model: Estimators from scikit-learn, in place of the screen.
        id_column: The column that names each person. By default it is found.
        categorical: The columns whose numbers are codes for categories.
        missing_codes: The values that mean unknown: one list for all columns, or a list by column.
        ranges: By column, the lowest and highest values that are not taken as unknown.
        max_outcome_correlation: Covariates more correlated with the outcome are left out.
        max_pair_correlation: Of two covariates more correlated than this, the first is kept.
        images: The column that holds the path of each person's scan.
        scans: A `ScanOptions`, which says how the scans are read.
        random_state: The seed of every random number.
    """

    network: Network = "mlp"
    method: Method = "ddrowl"
    minimise: bool = False
    event: Any = None
    horizon: float | None = None
    max_treated: float | None = None
    control: Any = None
    propensity_model: Any = None
    outcome_model: Any = None
    id_column: str | None = None
    categorical: Sequence[str] | None = None
    missing_codes: Mapping[str, Sequence[Any]] | Sequence[Any] | None = None
    ranges: Mapping[str, Sequence[float]] | None = None
    max_outcome_correlation: float | None = None
    max_pair_correlation: float | None = None
    images: str | None = None
    scans: Any = None
    random_state: int | None = 0

    def check_options(self) -> None:
        require_choice("network", self.network, Network)
        require_choice("method", self.method, Method)
        if self.random_state is not None:
            require_range("seed", self.random_state, 0, 2**32 - 1)
        if not (self.horizon is None or (isinstance(self.horizon, Real) and self.horizon > 0)):
            raise InputError(f"--horizon is {self.horizon}. Give a time above 0.")
        for name in ("max_treated", "max_outcome_correlation", "max_pair_correlation"):
            if getattr(self, name) is not None:
                require_range(name.replace("_", "-"), getattr(self, name), 0.0, 1.0)
