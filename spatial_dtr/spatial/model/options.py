"""How to read the data and fit the model. This loads nothing heavy, since --help reads it."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from spatial_dtr.core.phrases import phrase
from spatial_dtr.core.schema import Flag, Section, option, require_keys, whole_number
from spatial_dtr.spatial.model.evidence import NetEvidence
from spatial_dtr.spatial.model.learned import LearnedPriors, load_priors

DATA, MODEL = "Data", "Model"
MAX_DRAWS = 16_000

Model = Literal["extended", "paper"]


def _evidence(value: Any) -> Any:
    keys = [field.name for field in fields(NetEvidence)]
    if isinstance(value, Mapping):
        require_keys(value, keys)
    elif isinstance(value, Sequence):
        if len(value) != len(keys):
            raise ValueError("Give three shares, such as 0.5,0.25,0.7.")
        return dict(zip(keys, value, strict=True))
    return value


def _priors(value: Any) -> Any:
    return load_priors(value) if isinstance(value, str | Path) else value


class ModelOptions(Section):
    """The options that a plan and a back-test share."""

    id_column: str | None = option(
        None, "The zones' column of ids. By default it is found.", flag=Flag(DATA, "COLUMN", "id")
    )
    columns: dict[str, str] = option(
        {},
        "Your name for a column, as in prevalence=pfpr.",
        flag=Flag(DATA, "OURS=YOURS", "column"),
    )
    units: dict[str, str] = option(
        {},
        "A column's unit, as in prevalence=percent or population=thousands.",
        flag=Flag(DATA, "OURS=UNIT", "unit"),
    )
    province_column: str = option(
        "province",
        "The zones' column of provinces.",
        phrase("column of provinces"),
        flag=Flag(DATA, "COLUMN"),
    )
    area_columns: list[str] = option(
        [], "Other columns of the zones that name surveys' areas.", flag=Flag(DATA, "A,B")
    )
    survey_ages: Literal["2-10", "under-five"] | None = option(
        None, "The ages tested, where the surveys do not say. By default 2-10.", flag=Flag(DATA)
    )
    design_effect: Annotated[float, Field(gt=0, le=100)] | None = option(
        None,
        "The design effect of the surveys that give none. By default 2.",
        flag=Flag(DATA, "NUMBER"),
    )
    covariates: list[str] | None = option(
        None,
        "Columns in the model, or none. By default, temperature and precipitation.",
        flag=Flag(MODEL, "A,B"),
    )
    model: Model | None = option(
        None,
        "The model of prevalence. By default extended, or that of a reused fit.",
        flag=Flag(MODEL),
    )
    net_prior: Annotated[NetEvidence, BeforeValidator(_evidence)] | None = option(
        None,
        "The fall in prevalence after three years of full net use, and its 95% interval.",
        flag=Flag(MODEL, "MID,LOW,HIGH"),
    )
    priors: Annotated[LearnedPriors, BeforeValidator(_priors)] | None = option(
        None,
        "Priors on the dynamics, in place of the vague ones or those learned across Africa.",
        flag=Flag(MODEL, "FILE"),
    )
    max_draws: Annotated[int, *whole_number(1000, 1_000_000)] = option(
        MAX_DRAWS, "Draws to try before refusing a fit.", flag=Flag(MODEL)
    )
    seed: Annotated[int, *whole_number(0, 2**63 - 1)] = option(
        0, "Fixes every random number.", flag=Flag(MODEL)
    )
    synthetic: bool = option(False, "Label the results as synthetic.", flag=Flag(DATA))

    @property
    def reading(self) -> dict[str, Any]:
        """The keywords of `build_panel`."""
        surveys = "province_column", "area_columns", "survey_ages", "design_effect"
        keys = "id_column", "columns", "units", "covariates", *surveys
        return {key: getattr(self, key) for key in keys}

    @property
    def fitting(self) -> dict[str, Any]:
        """The keywords of `fit_model`."""
        chosen = {"model": self.model or "extended", "evidence": self.net_prior}
        return chosen | {"priors": self.priors, "seed": self.seed, "max_draws": self.max_draws}
