"""Deep kernel learning: a sparse variational Gaussian process on a network's outputs."""

import gpytorch
import torch
from gpytorch import variational
from torch import Tensor

from spatial_dtr.ddrowl.networks import Layers

FEATURES = 2
GRID = torch.linspace(-1, 1, 4)  # of inducing points, along each feature


class Process(gpytorch.models.ApproximateGP):
    """Its cost grows in proportion to the people, since it rests on a few inducing points."""

    def __init__(self, batch: torch.Size) -> None:
        points = torch.cartesian_prod(*[GRID] * FEATURES)
        posterior = variational.MeanFieldVariationalDistribution(
            len(points), batch_shape=batch, mean_init_std=0.0
        )
        strategy = variational.VariationalStrategy(
            self, points, posterior, learn_inducing_locations=False, jitter_val=1e-3
        )
        super().__init__(strategy)
        self.mean = gpytorch.means.ConstantMean(batch_shape=batch)
        self.kernel = gpytorch.kernels.RBFKernel()
        self.kernel.lengthscale = 1.0
        self.kernel.requires_grad_(False)  # the network sets the scale

    def forward(self, features: Tensor) -> gpytorch.distributions.MultivariateNormal:
        return gpytorch.distributions.MultivariateNormal(self.mean(features), self.kernel(features))


class DeepKernel(Layers):
    def __init__(self, members: int, sizes: list[int], generator: torch.Generator) -> None:
        super().__init__(members, [*sizes[:-1], FEATURES], generator)
        self.process, self.generator = Process(torch.Size([members, sizes[-1]])), generator

    def forward(self, inputs: Tensor) -> Tensor:
        """A draw from the posterior while training, and otherwise its mean."""
        features = super().forward(inputs).tanh().unsqueeze(1)
        with gpytorch.settings.skip_posterior_variances(not self.training):
            posterior = self.process(features)
        values = posterior.mean
        if self.training:
            noise = torch.randn(values.shape, generator=self.generator).to(values.device)
            values = values + posterior.variance.sqrt() * noise
        return values.transpose(1, 2)

    def divergence(self) -> Tensor:
        return self.process.variational_strategy.kl_divergence().sum(-1)
