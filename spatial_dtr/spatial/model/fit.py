"""A fitted model, and its file: NetCDF that ArviZ opens."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from spatial_dtr.core.compute import Array
from spatial_dtr.core.errors import InputError, some
from spatial_dtr.core.mixing import Mixing
from spatial_dtr.core.phrases import phrase
from spatial_dtr.core.storage import PathLike
from spatial_dtr.spatial.model.dynamics import Dynamics, State
from spatial_dtr.spatial.model.evidence import NetEvidence
from spatial_dtr.spatial.model.fit_files import read_groups, refusing_damage, write_groups
from spatial_dtr.spatial.model.learned import LearnedPriors, priors_from, shipped_priors
from spatial_dtr.spatial.model.likelihood import Latest
from spatial_dtr.spatial.model.observations import Reporting
from spatial_dtr.spatial.model.options import Model
from spatial_dtr.spatial.model.sampling.posterior import CHAINS
from spatial_dtr.spatial.panel import Panel

FIT_FILE = "fit.nc"
_CASES, _FALL = "case_", "_fall"  # mark the names of `reporting` and `other_falls` in the file


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted model of prevalence. Pass it as `fit=` to plan again without fitting again.

    It holds posterior draws for one panel. The arrays in `dynamics` and `latest` are [draws, ...].

    Attributes:
        logit, logit_sd: [years, zones] the posterior mean and sd of the true logit prevalence.
        shocks: [years - 1, zones] the posterior mean of each year's shock over its scale.
        fingerprint: Identifies the data, so that a fit of other data is never reused.
        reporting: Draws of how counts of cases depart from prevalence, if there are any.
        other_falls: Draws of the fall in the logit under full `irs`, `smc` or `vaccine` coverage.
        priors: Those of the dynamics; None for the paper model and for the earlier model.
        own_share: For `prevalence`, `trend`, `dynamics` and `net_effect`, how much of the
            uncertainty the country's own data removed, from 0 to 1.
        has_modelled: Whether modelled maps were kept out of the nets' effect.
        has_unread: Whether the paper model passed over some of the data.
    """

    model: Model
    evidence: NetEvidence
    dynamics: Dynamics
    latest: Latest
    logit: np.ndarray
    shocks: np.ndarray
    mixing: Mixing
    fingerprint: str
    coordinates: dict[str, list]
    logit_sd: np.ndarray | None = None
    reporting: Reporting | None = None
    other_falls: dict[str, Array] = field(default_factory=dict)
    priors: LearnedPriors | None = None
    own_share: dict[str, float] | None = None
    has_modelled: bool = False
    has_unread: bool = False

    @property
    def draws(self) -> int:
        return len(self.latest.zone_effect)

    @property
    def learned_from(self) -> str | None:
        """The source of `priors`, in words; None if they are vague."""
        if self.priors != shipped_priors():
            return None if self.priors is None else self.priors.source or None
        return phrase(
            "the Malaria Atlas Project's modelled maps of the provinces of 41 African countries, "
            "2000 to 2019"
        )

    @property
    def notes(self) -> tuple[str, ...]:
        """What a user should know of the fit."""
        notes = []
        if self.model == "extended" and self.priors is None:
            notes.append(
                phrase(
                    "The saved fit is of the earlier model. Its trends are not damped, its prior "
                    "on nets is weaker, and it saw only the panel's prevalence, with a floor at "
                    "0.1%. Leave out --fit to fit the current model."
                )
            )
        if self.latest.endemic is not None and not self.latest.endemic[0].all():
            free = np.array(self.coordinates["zone"])[self.latest.endemic[0] == 0]
            notes.append(
                phrase(
                    "No malaria was ever found in {zones}. Such zones were left out of the fit, "
                    "and are taken to stay free of it.",
                    zones=some(free.tolist()),
                )
            )
        if self.has_modelled:
            notes.append(
                phrase(
                    "Modelled maps take net use as an input, so they were not counted as evidence "
                    "on nets. The effect of nets rests on the prior, and on any surveys and cases."
                )
            )
        if self.has_unread:
            notes.append(
                phrase(
                    "The paper model read only each zone's own prevalence, as it stands. It left "
                    "out surveys of areas, cases, other interventions and the column modelled."
                )
            )
        if self.other_falls:
            notes.append(
                phrase(
                    "Past coverage with {names:, } is in the model. Unless a plan chooses it, it "
                    "is taken to stay at its last level.",
                    names=list(self.other_falls),
                )
            )
        return tuple(notes)

    def require_same(
        self,
        panel: Panel,
        model: Model | None,
        evidence: NetEvidence | None,
        priors: LearnedPriors | None = None,
    ) -> None:
        """Refuse to stand in for a fit of other data, or with other stated settings."""
        is_earlier = self.logit_sd is None and self.coordinates["year"] == panel.years.tolist()
        differences = {
            "other data (zones, neighbours, years, values or covariates)": (
                self.fingerprint
                != (panel.format_1_fingerprint if is_earlier else panel.fingerprint)()
            ),
            f"the {self.model} model": model not in (None, self.model),
            "another net effect prior": evidence not in (None, self.evidence),
            "other learned priors": priors not in (None, self.priors),
        }
        for difference, found in differences.items():
            if found:
                raise InputError(
                    f"The saved fit was made with {difference}. Leave out --fit to fit again."
                )

    def save(self, path: PathLike) -> None:
        """Write a NetCDF file. `arviz.from_netcdf` opens it."""
        import xarray as xr

        def variables(values: dict[str, Any], dimension: str) -> dict[str, tuple]:
            return {
                name: (
                    ("chain", "draw", dimension)[: draws.ndim + 1],
                    draws.reshape(CHAINS, self.draws // CHAINS, *draws.shape[1:]),
                )
                for name, draws in values.items()
                if isinstance(draws, np.ndarray)
            }

        latest = self.latest.state._asdict() | self.latest._asdict()
        by_draw = {"chain": range(CHAINS), "draw": range(self.draws // CHAINS)}
        reporting = {} if self.reporting is None else self.reporting._asdict()
        named = {_CASES + name: draws for name, draws in reporting.items()}
        named |= {name + _FALL: draws for name, draws in self.other_falls.items()}
        coefficients = variables(self.dynamics._asdict() | named, "covariate")
        # Terms that the model leaves out are constants, which would only clutter ArviZ's tables.
        fixed = {name: coefficients.pop(name)[1].flat[0] for name in _constants(self.dynamics)}
        settings = {
            "model": self.model,
            "evidence": asdict(self.evidence),
            "mixing": asdict(self.mixing),
            "fingerprint": self.fingerprint,
            "coordinates": self.coordinates,
            "fixed": fixed,
            "priors": self.priors and asdict(self.priors),
            "own_share": self.own_share,
            "has_modelled": self.has_modelled,
            "has_unread": self.has_unread,
        }
        zones, years = self.coordinates["zone"], self.coordinates["year"]
        fitted = {
            "logit": (("year", "zone"), self.logit),
            "shocks": (("later_year", "zone"), self.shocks),
        }
        if self.logit_sd is not None:
            fitted["logit_sd"] = ("year", "zone"), self.logit_sd
        groups = {
            "posterior": xr.Dataset(
                coefficients, by_draw | {"covariate": np.array(self.coordinates["covariate"], str)}
            ),
            "predictions": xr.Dataset(variables(latest, "zone"), by_draw | {"zone": zones}),
            "fitted": xr.Dataset(fitted, {"zone": zones, "year": years, "later_year": years[1:]}),
        }
        # These are mostly the same in every draw, so they compress to almost nothing.
        chunks = 1, self.draws // CHAINS, min(len(zones), 1000)
        packed = {"zlib": True, "complevel": 1, "chunksizes": chunks}
        alike = "coverage", "first_level", "trend_weight", "endemic"
        encoding = {"/predictions": {name: packed for name in alike if latest[name] is not None}}
        write_groups(path, groups, settings, encoding)


def fit_file(path: PathLike) -> Path:
    """The file itself, or that of the fit in a result folder."""
    return Path(path, FIT_FILE) if Path(path).is_dir() else Path(path)


def load_fit(path: PathLike) -> Fit:
    """Open a saved fit, or the one in a result folder."""
    file = fit_file(path)
    if not file.is_file():
        raise InputError(f"There is no saved fit at {file}. Give the folder of an earlier plan.")
    with refusing_damage(file):
        return _fit_from(*read_groups(file))


def _fit_from(tree: Any, settings: dict[str, Any]) -> Fit:
    coefficients, latest = _pooled(tree["posterior"]), _pooled(tree["predictions"])
    state = State(*(latest.pop(name) for name in State._fields))
    fixed = {"anchoring": 0.0} | settings.pop("fixed")
    fixed = {name: np.full(len(state.base), value) for name, value in fixed.items()}
    reporting = [coefficients.pop(_CASES + name, None) for name in Reporting._fields]
    falls = [name for name in coefficients if name.endswith(_FALL)]
    # A fit of the earlier model lacks the newer terms, whose defaults leave it as it was.
    fitted, priors = tree["fitted"].data_vars, settings.pop("priors", None)
    return Fit(
        reporting=None if reporting[0] is None else Reporting(*reporting),  # type: ignore[arg-type]
        other_falls={name.removesuffix(_FALL): coefficients.pop(name) for name in falls},
        priors=priors and priors_from(priors),
        evidence=NetEvidence(**settings.pop("evidence")),
        mixing=Mixing(**settings.pop("mixing")),
        dynamics=Dynamics(**coefficients, **fixed),
        latest=Latest(state, **latest),
        **settings | {str(name): values.to_numpy() for name, values in fitted.items()},
    )


def _pooled(group: Any) -> dict[str, np.ndarray]:
    """The variables of a NetCDF group as [draws, ...], from [chains, draws, ...]."""
    return {name: np.concatenate(values.to_numpy()) for name, values in group.data_vars.items()}


def _constants(dynamics: Dynamics) -> list[str]:
    scalars = {name: draws for name, draws in dynamics._asdict().items() if np.ndim(draws) == 1}
    return [name for name, draws in scalars.items() if (draws == draws[0]).all()]
