"""A learned decision function: the screen, and the networks on what it kept."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from spatial_dtr.ddrowl.device import device
from spatial_dtr.ddrowl.networks import Ensemble
from spatial_dtr.ddrowl.scores import effects_on
from spatial_dtr.ddrowl.screening import Expansion

CHUNK = 4096  # people at a time, to bound memory


@dataclass(frozen=True, eq=False)
class Screened:
    """What a screen hands to a network."""

    effects: list[Expansion]
    prices: np.ndarray  # [arms] taken from each arm's effect, under a cap
    unit: float  # of the effects, such that they are roughly the best preferences
    columns: np.ndarray  # [inputs]
    scales: np.ndarray  # [inputs] doubtful columns are scaled down, which penalises them more

    def tensors(self, x: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        """The inputs [people, inputs], and the screen's preferences [people, arms]."""
        preference = (effects_on(self.effects, x) - self.prices) / self.unit
        return as_tensor(x[self.columns].T * self.scales), as_tensor(preference)


@dataclass(frozen=True, eq=False)
class DecisionFunction:
    screened: Screened
    ensemble: Ensemble
    shares: np.ndarray  # [members] of the vote

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """The preference for each arm [people, arms], from standardised x [columns, people]."""
        inputs, screened = (
            part.expand(len(self.shares), -1, -1) for part in self.screened.tensors(x)
        )
        return np.tensordot(self.shares, preferences(self.ensemble, inputs, screened), 1)

    def to_data(self) -> dict[str, Any]:
        state = _learned(self.ensemble)
        return {
            **vars(self.screened),
            "effects": [vars(effect) for effect in self.screened.effects],
            "network": self.ensemble.arguments,
            "parameters": {name: values.tolist() for name, values in state.items()},
            "shares": self.shares,
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        ensemble = Ensemble(*data["network"])
        state = {name: torch.tensor(data["parameters"][name]) for name in _learned(ensemble)}
        ensemble.load_state_dict(ensemble.state_dict() | state)
        screened = Screened(
            [Expansion.from_data(effect) for effect in data["effects"]],
            np.array(data["prices"]),
            data["unit"],
            np.array(data["columns"]),
            np.array(data["scales"]),
        )
        return cls(screened, ensemble.to(device()), np.array(data["shares"]))


def _learned(ensemble: Ensemble) -> dict[str, torch.Tensor]:
    """Its state, less the fixed bounds of GPyTorch's constraints."""
    return {name: each for name, each in ensemble.state_dict().items() if "constraint" not in name}


def as_tensor(values: Any) -> torch.Tensor:
    return torch.as_tensor(np.ascontiguousarray(values, np.float32), device=device())


@torch.no_grad()
def preferences(ensemble: Ensemble, inputs: torch.Tensor, screened: torch.Tensor) -> np.ndarray:
    """[members, people, arms]"""
    ensemble.eval()
    chunks = zip(inputs.split(CHUNK, 1), screened.split(CHUNK, 1), strict=True)
    return torch.cat([ensemble(*chunk) for chunk in chunks], 1).cpu().numpy()
