"""What an interrupted comparison had finished, so that it resumes where it stopped."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.storage import read_json, result_file, write_json
from spatial_dtr.spatial.model.fit import Fit, load_fit
from spatial_dtr.spatial.model.options import ModelOptions
from spatial_dtr.spatial.planning.planner import Planner
from spatial_dtr.spatial.planning.problem import Problem


def digest(*parts: Any) -> str:
    """A file is named by all that its content depends on, so that none is ever stale."""
    text = json.dumps([version("spatial-dtr"), *parts], default=lambda value: value.tolist())
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def problem_key(problem: Problem, fit: Fit, *more: Any) -> str:
    study = problem.study.model_dump(mode="json", exclude={"weight_draws"})
    data = (
        problem.panel.columns,
        problem.program.to_data(),
        problem.timeline.between,
        problem.weights,
        problem.panel.estimate,
        problem.baseline and problem.baseline.per_case,
        [each.season for each in problem.measures.by_name.values()],
    )
    return digest(fit.fingerprint, list(fit.dynamics), study, *data, *more)


@dataclass(frozen=True)
class Checkpoints:
    """With no `folder`, nothing is kept."""

    folder: Path | None

    def keep_fit(self, planner: Planner) -> None:
        """Give `planner` the fit of an earlier run, or else save its own."""
        if planner.given_fit or self.folder is None:
            return
        options = planner.study.model_dump(mode="json", include={*ModelOptions.model_fields})
        file = self.folder / f"{digest(planner.panel_for(planner.study).fingerprint(), options)}.nc"
        try:
            planner.given_fit = load_fit(file)
        except InputError:  # there is none, or it is damaged
            planner.given_fit = planner.fit
            planner.given_fit.save(file)

    def load(self, key: str) -> dict[str, Any] | None:
        with suppress(InputError, FileNotFoundError):
            return read_json(self.folder / f"{key}.json") if self.folder else None
        return None

    def save(self, key: str, data: dict[str, Any]) -> None:
        if self.folder:
            with result_file(self.folder / f"{key}.json") as staged:
                write_json(staged, data, checksum=True)
