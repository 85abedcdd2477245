"""The learners that treatment rules are compared with. Each returns -1 or +1 for the new people.

EconML is installed with `pip install econml`. grf needs `Rscript` on the path.
"""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.linear_model import LinearRegression, LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import KFold, train_test_split
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

GRF = """
read <- function(name, rows) matrix(readBin(name, "double", file.size(name) / 8), rows)
sizes <- as.integer(commandArgs(TRUE))
known <- read("known", sizes[1])
forest <- grf::{forest}, seed = sizes[3])
writeBin(predict(forest, read("new", sizes[2]))$predictions, "effects")
"""


MANY = 50_000  # people, from which EconML gets linear nuisance models, its quickest


def _nuisance(x, outcome_name, treatment_name):
    models = {outcome_name: LinearRegression(), treatment_name: LogisticRegression()}
    return models if len(x) >= MANY else {}


def policy_forest(x, arm, outcome, new, seed, **options):
    from econml.policy import DRPolicyForest

    forest = DRPolicyForest(
        random_state=seed, **_nuisance(x, "model_regression", "model_propensity"), **options
    )
    return 2 * forest.fit(outcome, arm, X=x).predict(new) - 1


def causal_forest(x, arm, outcome, new, seed, **options):
    from econml.dml import CausalForestDML

    models = _nuisance(x, "model_y", "model_t")
    forest = CausalForestDML(discrete_treatment=True, random_state=seed, **models, **options)
    forest.fit(outcome, arm > 0, X=x)
    return np.where(forest.const_marginal_effect(new).ravel() > 0, 1, -1)


def grf(x, arm, outcome, new, seed):
    forest = "causal_forest(known[, -(1:2)], known[, 1], known[, 2]"
    return _in_r(forest, np.column_stack([outcome, arm > 0, x]), new, seed)


def survival_forest(x, arm, time, status, horizon, new, seed):
    forest = (
        "causal_survival_forest(known[, -(1:3)], known[, 1], known[, 2], known[, 3], "
        f"horizon = {horizon}, num.threads = 1"
    )
    return _in_r(forest, np.column_stack([time, arm > 0, status, x]), new, seed)


def _in_r(forest, known, new, seed):
    with TemporaryDirectory() as scratch:
        known.T.tofile(Path(scratch, "known"))
        new.T.tofile(Path(scratch, "new"))
        Path(scratch, "forest.R").write_text(GRF.format(forest=forest))
        sizes = map(str, (len(known), len(new), seed))
        subprocess.run(["Rscript", "forest.R", *sizes], cwd=scratch, check=True)
        return np.where(np.fromfile(Path(scratch, "effects")) > 0, 1, -1)


def _kernel_ridge(x, y):
    """Return a Gaussian kernel ridge, with the width and penalty of least leave-one-out error."""
    distances, level, fits = cdist(x, x, "sqeuclidean") / x.shape[1], y.mean(), []
    for rate in (0.03, 0.15, 0.6):
        spectrum, vectors = np.linalg.eigh(np.exp(-rate * distances).astype(np.float32))
        for penalty in np.logspace(-2.5, 2, 10):
            inverse = 1 / (spectrum + penalty)
            weights = vectors @ (inverse * ((y - level) @ vectors))
            fits.append((np.mean((weights / (vectors**2 @ inverse)) ** 2), rate, weights))
    _, rate, weights = min(fits, key=lambda fit: fit[0])
    return lambda new: level + np.exp(-rate * cdist(new, x, "sqeuclidean") / x.shape[1]) @ weights


def _contrasts(x, arm, outcome, seed):
    """Return doubly robust contrasts, from a kernel ridge in each arm and a logistic propensity."""
    contrasts = np.empty(len(x))
    for known, held in KFold(5, shuffle=True, random_state=seed).split(x):
        model = LogisticRegressionCV(Cs=np.logspace(-4, 0, 5), cv=3, scoring="neg_log_loss")
        chance = model.fit(x[known], arm[known]).predict_proba(x[held])[:, 1].clip(0.05, 0.95)
        groups = (known[arm[known] == each] for each in (-1, 1))
        low, high = (_kernel_ridge(x[rows], outcome[rows])(x[held]) for rows in groups)
        errors = (outcome[held] - high) / chance, (low - outcome[held]) / (1 - chance)
        contrasts[held] = high - low + np.where(arm[held] > 0, *errors)
    return contrasts


def _on_contrasts(regress):
    def learner(x, arm, outcome, new, seed):
        scaler = StandardScaler().fit(x)
        x, new = scaler.transform(x), scaler.transform(new)
        return np.where(regress(x, _contrasts(x, arm, outcome, seed), seed)(new) > 0, 1, -1)

    return learner


def _network(x, y, seed):
    """Return a network whose penalty and epochs did best on a held-out fifth, refitted on all."""
    x, y = x.astype(np.float32), (y / y.std()).astype(np.float32)
    known, held, taught, truth = train_test_split(x, y, test_size=0.2, random_state=seed)
    shape = {"hidden_layer_sizes": (64, 32), "learning_rate_init": 0.005, "random_state": seed}
    tried = []
    for penalty in (0.1, 1.0, 3.0):
        network = MLPRegressor(alpha=penalty, **shape)
        for epoch in range(1, 61):
            error = np.mean((network.partial_fit(known, taught).predict(held) - truth) ** 2)
            tried.append((error, penalty, epoch))
    _, penalty, epochs = min(tried)
    network = MLPRegressor(alpha=penalty, **shape)
    for _ in range(epochs):
        network.partial_fit(x, y)
    return network.predict


FORESTS = {"DRPolicyForest": policy_forest, "CausalForestDML": causal_forest, "grf": grf}
PEERS = {
    **FORESTS,
    "kernel": _on_contrasts(lambda x, y, seed: _kernel_ridge(x, y)),
    "network": _on_contrasts(_network),
}
