"""What the members of an ensemble start from: a regression's effects, and inputs for a network."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from spatial_dtr.ddrowl.dense.regression import DenseFit
from spatial_dtr.ddrowl.dense.surface import Surface
from spatial_dtr.ddrowl.device import device
from spatial_dtr.ddrowl.nuisance.scores import effects_on
from spatial_dtr.ddrowl.screening.regression import BasisExpansion

MAX_INPUTS = 12


@dataclass(frozen=True, eq=False)
class ScreenedInputs:
    """The effects that the screen fitted, and the covariates that it passes to the networks."""

    effects: list[BasisExpansion]
    prices: np.ndarray  # [arms] taken from each arm's effect, under a cap
    unit: float  # effects are divided by this, which puts them on the scale of the preferences
    columns: np.ndarray  # [inputs]
    scales: np.ndarray  # [inputs] doubtful columns are scaled down, which penalises them more

    @classmethod
    def of(cls, effects: list[BasisExpansion], prices: np.ndarray, unit: float) -> Self:
        """Choose the covariates that are likeliest to change an effect as the networks' inputs."""
        relevance = np.max([effect.relevance for effect in effects], axis=0)
        columns = np.argsort(-relevance, kind="stable")[:MAX_INPUTS]
        scales = np.sqrt(relevance[columns]) * (relevance[columns] > 0.02)
        return cls(effects, prices, unit, columns, scales)

    def inputs(self, x: np.ndarray) -> np.ndarray:
        return x[self.columns].T * self.scales

    def influence(self, x: np.ndarray) -> np.ndarray:
        sizes = np.max([effect.influence(x) for effect in self.effects], axis=0)
        sizes[self.columns] += 0.1 * sizes.max() * self.scales
        return sizes

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        effects = [BasisExpansion.from_data(effect) for effect in data["effects"]]
        columns, scales = np.array(data["columns"]), np.array(data["scales"])
        return cls(effects, np.array(data["prices"]), data["unit"], columns, scales)


@dataclass(frozen=True, eq=False)
class DenseInputs:
    """The effects that a dense regression fitted, and the directions that the kernel learned."""

    effects: list[Surface]
    prices: np.ndarray
    unit: float
    directions: np.ndarray  # [inputs, columns] the weaker ones are shorter

    def inputs(self, x: np.ndarray) -> np.ndarray:
        return (self.directions @ x).T

    def influence(self, x: np.ndarray) -> np.ndarray:
        return np.max([effect.influence(x) for effect in self.effects], axis=0)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        effects = [Surface.from_data(effect) for effect in data["effects"]]
        directions = np.array(data["directions"], np.float32)
        return cls(effects, np.array(data["prices"]), data["unit"], directions)


View = ScreenedInputs | DenseInputs


def dense_views(fits: list[DenseFit], screened: ScreenedInputs) -> dict[str, View]:
    """Return the quadratic's view and the kernel's. The arms' `fits` pool their directions."""
    pooled = np.vstack([fit.directions for fit in fits])
    _, sizes, axes = np.linalg.svd(pooled, full_matrices=False)
    leading = (np.sqrt(sizes / (sizes[0] or 1))[:, None] * axes)[: len(screened.columns)]
    directions = np.zeros((len(screened.columns), pooled.shape[1]), np.float32)
    directions[: len(leading)] = leading
    shared = screened.prices, screened.unit, directions
    return {
        "quadratic": DenseInputs([fit.quadratic for fit in fits], *shared),
        "kernel": DenseInputs([fit.kernel for fit in fits], *shared),
    }


def view_tensors(view: View, x: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the inputs [people, inputs] and the regression's preferences [people, arms]."""
    preference = (effects_on(view.effects, x) - view.prices) / view.unit
    return as_tensor(view.inputs(x)), as_tensor(preference)


def view_to_data(view: View) -> dict[str, Any]:
    return vars(view) | {"effects": [vars(effect) for effect in view.effects]}


def view_from_data(name: str, data: dict[str, Any]) -> View:
    return ScreenedInputs.from_data(data) if name == "screen" else DenseInputs.from_data(data)


def as_tensor(values: Any) -> torch.Tensor:
    return torch.as_tensor(np.ascontiguousarray(values, np.float32), device=device())
