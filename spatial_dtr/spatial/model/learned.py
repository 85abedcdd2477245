"""Priors for the dynamics, learned across countries. This loads nothing heavy."""

import json
from dataclasses import asdict, dataclass
from functools import cache
from math import isfinite, log
from pathlib import Path

from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.storage import MAX_JSON_BYTES, PathLike, require_size, result_file

# The mean and sd of each normal prior before anything is learned.
VAGUE = {
    "persistence_logit": (3.0, 1.5),
    "spillover_logit": (-3.0, 1.5),
    "memory_logit": (0.0, 1.5),
    "first_lag": (0.5, 0.7),
    "second_lag": (0.0, 0.4),
    "country_first_lag": (0.0, 0.5),
    "country_second_lag": (0.0, 0.4),
    "log_noise": (-2.0, 1.5),
    "correlation_logit": (2.0, 2.0),
    "log_year_noise": (-3.0, 1.0),
    "log_zone_noise": (-2.0, 1.0),
    "noise_by_level": (0.0, 0.3),
    "log_start_noise": (0.0, 1.0),
    "start_correlation_logit": (2.0, 2.0),
}
REFERENCE, LOWEST = 0.2, 0.001
SHIPPED = Path(__file__).with_name("learned_priors.json")


@dataclass(frozen=True)
class LearnedPriors:
    """Priors on how prevalence moves, learned from other countries. `source` says from which.

    Each of the `terms` has a normal prior, given by three numbers: its mean at the `REFERENCE`
    prevalence, the slope by which that mean follows the country's `level`, and its sd.
    """

    source: str
    terms: dict[str, tuple[float, float, float]]

    def __post_init__(self) -> None:
        if wrong := sorted({*VAGUE} ^ {*self.terms}):
            raise InputError(f"The priors lack, or should not have, {some(wrong)}.")
        for name, (mean, slope, sd) in self.terms.items():
            if not (isfinite(mean + slope + sd) and sd > 0):
                raise InputError(f"The prior {name} needs finite numbers, and an sd above 0.")

    def at(self, prevalence: float) -> dict[str, tuple[float, float]]:
        """Each term's mean and sd, for a country with that mean prevalence."""
        return {
            name: (mean + slope * level(prevalence), sd)
            for name, (mean, slope, sd) in self.terms.items()
        }

    def save(self, path: PathLike) -> None:
        with result_file(path) as staged:
            staged.write_text(json.dumps(asdict(self), indent=1) + "\n", "utf-8")


def level(prevalence: float) -> float:
    """The log of its ratio to `REFERENCE`, within the range that priors are learned on."""
    return log(max(prevalence, LOWEST) / REFERENCE)


def vague_priors() -> LearnedPriors:
    return LearnedPriors("", {name: (mean, 0.0, sd) for name, (mean, sd) in VAGUE.items()})


def load_priors(path: PathLike) -> LearnedPriors:
    """Open priors that `LearnedPriors.save` wrote."""
    require_size(Path(path), MAX_JSON_BYTES, "a saved file")
    try:
        return priors_from(json.loads(Path(path).read_bytes()))
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is not a file of learned priors: {error}") from None


def priors_from(data: dict) -> LearnedPriors:
    terms = {name: (float(a), float(b), float(c)) for name, (a, b, c) in data["terms"].items()}
    return LearnedPriors(str(data["source"]), terms)


def default_priors(sparse: bool) -> LearnedPriors:
    """Long series speak for themselves, and need not move as the maps that were learned from do."""
    return shipped_priors() if sparse else vague_priors()


@cache
def shipped_priors() -> LearnedPriors:
    return load_priors(SHIPPED)
