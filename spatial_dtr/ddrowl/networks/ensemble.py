"""An ensemble of decision functions, held and trained as one batch."""

import torch
from torch import Tensor, nn

from spatial_dtr.ddrowl.networks.layers import FeedForward
from spatial_dtr.ddrowl.options import Network


class Ensemble(nn.Module):
    """Each member adds a network to a multiple of a regression's preferences.

    The first `plain` members have no network.
    """

    def __init__(
        self,
        network: Network,
        members: int,
        inputs: int,
        width: int,
        arms: int,
        seed: int,
        plain: int,
    ) -> None:
        super().__init__()
        self.arguments, self.plain = (network, members, inputs, width, arms, seed, plain), plain
        generator = torch.Generator().manual_seed(seed)
        sizes = [inputs, width, width, 1 if arms == 2 else arms]
        self.body = _body(network)(members - plain, sizes, generator) if members > plain else None
        self.log_gain = nn.Parameter(torch.zeros(members, 1, 1))
        self.uses_fit = nn.Buffer(torch.ones(members, 1, 1))

    def forward(self, inputs: Tensor, fitted: Tensor) -> Tensor:
        """Return the preference for each arm [members, people, arms].

        `inputs` is [members, people, inputs]. `fitted` is the regression's own preference, in the
        shape of the result.
        """
        preference = self.uses_fit * self.log_gain.exp() * fitted
        if self.body is None:
            return preference
        learned = self.body(inputs[self.plain :])
        if learned.shape[-1] == 1:
            learned = torch.cat([-learned, learned], -1)
        return preference + nn.functional.pad(learned, (0, 0, 0, 0, self.plain, 0))


def _body(network: Network) -> type[FeedForward]:
    if network == "mlp":
        return FeedForward
    from spatial_dtr.ddrowl.networks.kernels import DeepKernel  # GPyTorch loads slowly

    return DeepKernel
