"""Ridge regression whose penalties are chosen by the marginal likelihood."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

LEAST_NOISE = 1e-3  # as a share of the response's variance. Features have only 32 bits
MOST_SIGNAL = 1e4  # the bound, for the same reason, on a coefficient's variance times the people


class RidgeFit(NamedTuple):
    coefficients: np.ndarray  # [features]
    variances: np.ndarray  # [groups] of a coefficient, over that of the noise
    noise: float


def grouped_ridge(
    rows: np.ndarray, y: np.ndarray, groups: np.ndarray, variances: np.ndarray, rounds: int = 1
) -> RidgeFit:
    """Regress `y` [people], of variance 1, on centred `rows` [features, people].

    Each row is in one of `groups`, whose prior `variances` take a step of MacKay's in each round.
    """
    gram, fit, people = (rows @ rows.T).astype(float), rows @ y, len(y)
    for _ in range(rounds):
        scales = np.sqrt(variances.clip(max=MOST_SIGNAL / people))[groups]
        precision = gram * scales * scales[:, None] + np.eye(len(scales))
        root = dtrtri(dpotrf(precision, lower=True)[0], lower=True)[0]
        explained = root @ (fit * scales)
        coefficients = scales * (explained @ root)
        noise = max((y @ y - explained @ explained) / people, LEAST_NOISE)
        sizes, freedom = (
            np.bincount(groups, each, len(variances))
            for each in (coefficients**2, 1 - np.einsum("ij,ij->j", root, root))
        )
        variances = sizes / noise / freedom.clip(1e-9)
    return RidgeFit(coefficients.astype(np.float32), variances, noise)


def log_evidence(estimates: np.ndarray, errors: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """Return the log Bayes factor [...] of each of `priors` [..., estimates] against no signal.

    The `estimates` are independent. `errors` and `priors` are variances.
    """
    ratios = priors / errors
    return 0.5 * (estimates**2 / errors * ratios / (1 + ratios) - np.log1p(ratios)).sum(axis=-1)
