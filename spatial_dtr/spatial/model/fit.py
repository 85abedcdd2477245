"""Fit a model to a panel, and save the fit as NetCDF that ArviZ opens."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spatial_dtr.core.compute import with_serial_blas
from spatial_dtr.core.errors import InputError
from spatial_dtr.core.mixing import Mixing
from spatial_dtr.core.progress import Progress, silent
from spatial_dtr.core.storage import FORMAT_VERSION, PathLike, require_version, result_file
from spatial_dtr.spatial.model.dynamics import Dynamics, State
from spatial_dtr.spatial.model.evidence import NetEvidence
from spatial_dtr.spatial.model.history import history_of
from spatial_dtr.spatial.model.likelihood import Latest
from spatial_dtr.spatial.model.options import MAX_DRAWS, Model
from spatial_dtr.spatial.model.posterior import CHAINS
from spatial_dtr.spatial.model.priors import MODELS
from spatial_dtr.spatial.panel import Panel

FIT_FILE = "fit.nc"


@dataclass(frozen=True, eq=False)
class Fit:
    """Posterior draws for one panel. Leaves of `dynamics` and `latest` are [draws, ...].

    Attributes:
        logit: [years, zones] the posterior mean of the true logit prevalence.
        shocks: [years - 1, zones] the posterior mean of each year's shock over its scale.
        fingerprint: Identifies the data, so that a fit of other data is never reused.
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

    @property
    def draws(self) -> int:
        return len(self.latest.zone_effect)

    def require_same(self, panel: Panel, model: Model | None, evidence: NetEvidence | None) -> None:
        """Refuse to stand in for a fit of other data, or with other stated settings."""
        differences = {
            "other data (zones, neighbours, years, values or covariates)": (
                self.fingerprint not in (panel.fingerprint(), panel.format_1_fingerprint())
            ),
            f"the {self.model} model": model not in (None, self.model),
            "another net effect prior": evidence not in (None, self.evidence),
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
        coefficients = variables(self.dynamics._asdict(), "covariate")
        # Terms that the model leaves out are constants, which would only clutter ArviZ's tables.
        fixed = {name: coefficients.pop(name)[1].flat[0] for name in _constants(self.dynamics)}
        settings = {
            "model": self.model,
            "evidence": asdict(self.evidence),
            "mixing": asdict(self.mixing),
            "fingerprint": self.fingerprint,
            "coordinates": self.coordinates,
            "fixed": fixed,
        }
        zones, years = self.coordinates["zone"], self.coordinates["year"]
        fitted = {
            "logit": (("year", "zone"), self.logit),
            "shocks": (("later_year", "zone"), self.shocks),
        }
        groups = {
            "/": xr.Dataset(
                attrs={"format_version": FORMAT_VERSION, "settings": json.dumps(settings)}
            ),
            "posterior": xr.Dataset(
                coefficients, by_draw | {"covariate": np.array(self.coordinates["covariate"], str)}
            ),
            "predictions": xr.Dataset(variables(latest, "zone"), by_draw | {"zone": zones}),
            "fitted": xr.Dataset(fitted, {"zone": zones, "year": years, "later_year": years[1:]}),
        }
        # These are the same in every draw, so they compress to almost nothing.
        chunks = 1, self.draws // CHAINS, min(len(zones), 1000)
        packed = {"zlib": True, "complevel": 1, "chunksizes": chunks}
        encoding = {"/predictions": {"coverage": packed, "first_level": packed}}
        with result_file(path) as staged:
            xr.DataTree.from_dict(groups).to_netcdf(staged, engine="h5netcdf", encoding=encoding)


@with_serial_blas
def fit_model(
    panel: Panel,
    model: Model = "extended",
    *,
    evidence: NetEvidence | None = None,
    seed: int = 0,
    max_draws: int = MAX_DRAWS,
    progress: Progress = silent,
) -> Fit:
    """Sample the posterior until the chains have mixed.

    Raises:
        ConvergenceError: They have not after `max_draws` draws over all chains.
    """
    from spatial_dtr.spatial.model import sampler  # BlackJAX is not needed to read a fit

    if model not in MODELS:
        raise InputError(f"There is no model {model!r}. Choose {' or '.join(MODELS)}.")
    if model == "paper" and evidence is not None:
        raise InputError(
            "The paper model has vague priors. Leave out --net-prior, or use the default model."
        )
    evidence = evidence or NetEvidence()
    history = history_of(panel, evidence)
    samples = sampler.sample(MODELS[model], history, seed, max_draws, progress)
    dynamics, latest = samples.draws
    constants = {"coverage": history.coverage[-1], "first_level": history.first_level}
    for_all = {
        name: np.broadcast_to(np.float32(values), latest.zone_effect.shape)
        for name, values in constants.items()
    }
    latest = latest._replace(state=latest.state._replace(**for_all))
    coordinates = {
        "zone": list(panel.ids),
        "year": panel.years.tolist(),
        "covariate": list(panel.covariates),
    }
    logit, shocks, mixing = history.logit + samples.error, samples.shocks, samples.mixing
    identity = panel.fingerprint(), coordinates
    return Fit(model, evidence, dynamics, latest, np.asarray(logit), shocks, mixing, *identity)


def fit_file(path: PathLike) -> Path:
    """The file itself, or that of the fit in a result folder."""
    return Path(path, FIT_FILE) if Path(path).is_dir() else Path(path)


def load_fit(path: PathLike) -> Fit:
    """Open a saved fit, or the one in a result folder."""
    import xarray as xr

    file = fit_file(path)
    if not file.is_file():
        raise InputError(f"There is no saved fit at {file}. Give the folder of an earlier plan.")
    try:
        tree = xr.load_datatree(file, engine="h5netcdf")
        require_version(tree.attrs["format_version"], file)
        settings = json.loads(tree.attrs["settings"])
        coefficients, latest = _pooled(tree["posterior"]), _pooled(tree["predictions"])
    except (OSError, KeyError) as error:
        raise InputError(f"{file} is damaged, or is not a fit saved by spatial-dtr.") from error
    state = State(*(latest.pop(name) for name in State._fields))
    fixed = {name: np.full(len(state.base), value) for name, value in settings.pop("fixed").items()}
    return Fit(
        evidence=NetEvidence(**settings.pop("evidence")),
        mixing=Mixing(**settings.pop("mixing")),
        dynamics=Dynamics(**coefficients, **fixed),
        latest=Latest(state, **latest),
        logit=tree["fitted/logit"].to_numpy(),
        shocks=tree["fitted/shocks"].to_numpy(),
        **settings,
    )


def _pooled(group: Any) -> dict[str, np.ndarray]:
    """The variables of a NetCDF group as [draws, ...], from [chains, draws, ...]."""
    return {name: np.concatenate(values.to_numpy()) for name, values in group.data_vars.items()}


def _constants(dynamics: Dynamics) -> list[str]:
    scalars = {name: draws for name, draws in dynamics._asdict().items() if np.ndim(draws) == 1}
    return [name for name, draws in scalars.items() if (draws == draws[0]).all()]
