"""A learned decision function, and the rule that turns its preferences into arms."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from spatial_dtr.ddrowl.device import device, one_thread
from spatial_dtr.ddrowl.networks.ensemble import Ensemble
from spatial_dtr.ddrowl.networks.views import View, view_from_data, view_tensors, view_to_data

CHUNK = 4096  # people at a time, to bound memory


@dataclass(frozen=True, eq=False)
class DecisionFunction:
    """The weighted mean of an ensemble's members, each of which `reads` one of the `views`."""

    views: dict[str, View]
    reads: list[str]  # [members]
    ensemble: Ensemble
    shares: np.ndarray  # [members] the weight of each

    @one_thread()
    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return the preference for each arm [people, arms], from `x` [columns, people]."""
        chunks = np.split(x, range(CHUNK, x.shape[1], CHUNK), axis=1)
        return np.concatenate([self._preference(chunk) for chunk in chunks])

    def _preference(self, x: np.ndarray) -> np.ndarray:
        tensors = {name: view_tensors(view, x) for name, view in self.views.items()}
        inputs, fitted = map(torch.stack, zip(*map(tensors.__getitem__, self.reads), strict=True))
        return np.tensordot(self.shares, preferences(self.ensemble, inputs, fitted), 1)

    @property
    def break_even(self) -> float:
        """A treatment's lead over the control when it has no effect. A cap's price lowers it."""
        view = self.views[self.reads[0]]
        return float(-view.prices.max() / view.unit)

    def influence(self, x: np.ndarray) -> np.ndarray:
        """Return roughly how far each covariate [columns] moves the effects."""
        sizes = {name: view.influence(x) for name, view in self.views.items()}
        return self.shares @ np.array([sizes[name] for name in self.reads])

    def to_data(self) -> dict[str, Any]:
        state = _learned(self.ensemble)
        return {
            "views": {name: view_to_data(view) for name, view in self.views.items()},
            "reads": self.reads,
            "network": self.ensemble.arguments,
            "parameters": {name: values.tolist() for name, values in state.items()},
            "shares": self.shares,
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        ensemble = Ensemble(*data["network"])
        state = {name: torch.tensor(data["parameters"][name]) for name in _learned(ensemble)}
        ensemble.load_state_dict(ensemble.state_dict() | state)
        views = {name: view_from_data(name, view) for name, view in data["views"].items()}
        return cls(views, data["reads"], ensemble.to(device()), np.array(data["shares"]))


class TreatmentCap(NamedTuple):
    """A limit on the `share` of people who are treated.

    Only those whose best treatment is preferred to `control` by more than `threshold` get it.
    """

    control: int
    share: float
    threshold: float


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """Gives each person the arm that is most preferred, within any cap."""

    function: DecisionFunction
    cap: TreatmentCap | None

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return the position of each person's arm [people], from `x` [columns, people]."""
        preference = self.function(x)
        if self.cap is None:
            return preference.argmax(axis=1)
        best, gain = advantage(preference, self.cap.control)
        return np.where(gain > self.cap.threshold, best, self.cap.control)


def advantage(preference: np.ndarray, control: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the best arm other than `control`, and its lead over that. Both are [people]."""
    others = np.where(np.arange(preference.shape[1]) == control, -np.inf, preference)
    return others.argmax(axis=1), others.max(axis=1) - preference[:, control]


def cap_threshold(gains: np.ndarray, share: float) -> float:
    """Return a threshold that at most `share` of `gains` [people] exceed.

    It lies halfway between two people, so that rounding cannot move anyone across it.
    """
    ranked = np.sort(gains)[::-1]
    allowed = int(share * len(gains) + 1e-9)
    if allowed == len(gains):
        return -float(np.finfo(np.float32).max)
    above = ranked[ranked > ranked[allowed] + 1e-5]
    return float(ranked[allowed] + above[-1]) / 2 if above.size else float(ranked[0]) + 1e-5


def _learned(ensemble: Ensemble) -> dict[str, torch.Tensor]:
    """Return the ensemble's state, less the fixed bounds of GPyTorch's constraints."""
    return {name: each for name, each in ensemble.state_dict().items() if "constraint" not in name}


@torch.no_grad()
def preferences(ensemble: Ensemble, inputs: torch.Tensor, fitted: torch.Tensor) -> np.ndarray:
    """Return every member's preference for each arm [members, people, arms]."""
    ensemble.eval()
    chunks = zip(inputs.split(CHUNK, 1), fitted.split(CHUNK, 1), strict=True)
    return torch.cat([ensemble(*chunk) for chunk in chunks], 1).cpu().numpy()
