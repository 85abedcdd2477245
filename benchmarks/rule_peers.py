"""The forests that treatment rules are compared with. Each returns -1 or +1 for the new people.

EconML is installed with `pip install econml`. grf needs `Rscript` on the path.
"""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression

GRF = """
read <- function(name, rows) matrix(readBin(name, "double", file.size(name) / 8), rows)
sizes <- as.integer(commandArgs(TRUE))
known <- read("known", sizes[1])
forest <- grf::causal_forest(known[, -(1:2)], known[, 1], known[, 2], seed = sizes[3])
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
    with TemporaryDirectory() as scratch:
        np.column_stack([outcome, arm > 0, x]).T.tofile(Path(scratch, "known"))
        new.T.tofile(Path(scratch, "new"))
        Path(scratch, "forest.R").write_text(GRF)
        sizes = map(str, (len(x), len(new), seed))
        subprocess.run(["Rscript", "forest.R", *sizes], cwd=scratch, check=True)
        return np.where(np.fromfile(Path(scratch, "effects")) > 0, 1, -1)


PEERS = {"DRPolicyForest": policy_forest, "CausalForestDML": causal_forest, "grf": grf}
