"""An ensemble of decision functions, held and trained as one batch."""

from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn

Network = Literal["mlp", "dkl"]

ACTIVE_INPUTS = 2  # the screen zeroes most inputs, so the first layer starts as if it had these


class Layers(nn.Module):
    """A feed-forward network for each member."""

    def __init__(self, members: int, sizes: list[int], generator: torch.Generator) -> None:
        super().__init__()
        pairs = list(pairwise(sizes))
        self.weights = nn.ParameterList(
            torch.randn(members, a, b, generator=generator) / (a if n else ACTIVE_INPUTS) ** 0.5
            for n, (a, b) in enumerate(pairs)
        )
        self.biases = nn.ParameterList(
            0.5 * torch.randn(members, 1, b, generator=generator) * (n + 1 < len(pairs))
            for n, (_, b) in enumerate(pairs)
        )

    def forward(self, inputs: Tensor) -> Tensor:
        """[members, people, outputs], from [members, people, inputs]."""
        for n, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            inputs = torch.baddbmm(bias, nn.functional.silu(inputs) if n else inputs, weight)
        return inputs

    def size(self) -> Tensor:
        """[members] the sum of squared weights."""
        return torch.stack([weight.square().sum((1, 2)) for weight in self.weights]).sum(0)

    def divergence(self) -> Tensor | float:
        """What the members' posteriors cost against their priors. Plain weights have none."""
        return 0.0


class Ensemble(nn.Module):
    """Each member adds a network on the screened inputs to a multiple of the screen's own score."""

    def __init__(
        self, network: Network, members: int, inputs: int, width: int, arms: int, seed: int
    ) -> None:
        super().__init__()
        self.arguments = network, members, inputs, width, arms, seed
        generator = torch.Generator().manual_seed(seed)
        sizes = [inputs, width, width, 1 if arms == 2 else arms]
        if network == "dkl":
            from spatial_dtr.ddrowl.kernels import DeepKernel

            self.body: Layers = DeepKernel(members, sizes, generator)
        else:
            self.body = Layers(members, sizes, generator)
        self.log_gain = nn.Parameter(torch.zeros(members, 1, 1))
        self.uses_screen = nn.Buffer(torch.ones(members, 1, 1))
        self.uses_network = nn.Buffer(torch.ones(members, 1, 1))

    def forward(self, inputs: Tensor, screened: Tensor) -> Tensor:
        """The preference for each arm [members, people, arms]. `screened` has that shape too."""
        learned = self.body(inputs) * self.uses_network
        if learned.shape[-1] == 1:
            learned = torch.cat([-learned, learned], -1)
        return learned + self.uses_screen * self.log_gain.exp() * screened


def weighted_loss(preference: Tensor, weights: Tensor) -> Tensor:
    """[..., people] the logistic surrogate of the value lost. Both are [..., people, arms].

    `weights` is each arm's score less the person's lowest. With two arms, this is
    |r| / pi * log(1 + exp(-A sign(r) f)), where f is the difference in preference.
    """
    if preference.shape[-1] == 2:  # the same, many times faster than a softmax over two
        gap = preference[..., 1] - preference[..., 0]
        return weights.sum(-1) * nn.functional.softplus(gap) - weights[..., 1] * gap
    return -(weights * preference.log_softmax(-1)).sum(-1)
