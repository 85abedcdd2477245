"""DDROWL as a scikit-learn estimator."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from spatial_dtr.core.errors import InputError
from spatial_dtr.ddrowl.data.cleaning import EVERY_COLUMN, Cleaning, as_table
from spatial_dtr.ddrowl.data.people import read_people
from spatial_dtr.ddrowl.data.treatments import TreatmentData, read_treatments
from spatial_dtr.ddrowl.fitting import as_policy, fit_rule
from spatial_dtr.ddrowl.options import RuleOptions
from spatial_dtr.ddrowl.policies import RulePolicy


class DDROWL(RuleOptions, BaseEstimator):
    """Learns which arm to give each person. Its parameters are the fields of `RuleOptions`.

    docs/rules.md explains them. After `fit`, `policy_` is the rule on the shared policy interface,
    `classes_` holds the arms, and `notes_` says what was assumed or left out.
    """

    def fit(
        self, X: Any, y: ArrayLike, treatment: ArrayLike, propensity: ArrayLike | None = None
    ) -> Self:
        """Learn the rule from covariates `X` [people, columns], outcomes `y` and arms `treatment`.

        `propensity` is a trial's known chance of treatment: a number, or an array of shape [arms],
        [people] or [people, arms]. By default it is estimated.
        """
        self.check_options()
        table, notes = as_table(X, "X"), list[str]()
        cleaning = Cleaning.of(table, self.missing_codes, self.ranges)
        data, rows = self._treatments(table, y, treatment, propensity, cleaning, notes)
        layout, people = read_people(table, list(table.columns), False, self, cleaning, notes)
        data = replace(data, people=people.take(rows))
        self.fitted_ = fit_rule(data, self, np.random.default_rng(self.random_state))
        if self.max_treated is not None:  # also among those who had no outcome
            self.fitted_ = self.fitted_.within_cap(self.fitted_.encoder(people))
        self.policy_ = as_policy(self.fitted_, layout, data)
        self.classes_, self.notes_ = pd.Index(data.arm_labels).to_numpy(), notes
        self.n_features_in_ = table.shape[1]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return each person's arm [people], in the labels that `fit` was given."""
        return self._policy(X).decide(X).to_numpy()

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the preference for each arm [people, arms].

        With two arms, return how far the second is preferred to the first [people].
        """
        policy = self._policy(X)
        preference = policy.choose.function(policy.encoder(policy.read(as_table(X), [])))
        return preference[:, 1] - preference[:, 0] if len(self.classes_) == 2 else preference

    def score(
        self, X: Any, y: ArrayLike, treatment: ArrayLike, propensity: ArrayLike | None = None
    ) -> float:
        """Return the doubly robust value on new people. Under `minimise` it is negated."""
        policy, table = self._policy(X), as_table(X, "X")
        cleaning = policy.layout.cleaning
        data, rows = self._treatments(
            table, y, treatment, propensity, cleaning, [], policy.arm_labels
        )
        x = policy.encoder(policy.read(table, []).take(rows))
        return float(self.fitted_.scores(data, x)[0][np.arange(len(rows)), policy.choose(x)].mean())

    def _policy(self, X: Any) -> RulePolicy:
        check_is_fitted(self)
        if not isinstance(X, pd.DataFrame) and np.shape(X)[1:] != (self.n_features_in_,):
            raise InputError(f"X has shape {np.shape(X)}, not {self.n_features_in_} columns.")
        return self.policy_

    def _treatments(
        self,
        table: pd.DataFrame,
        y: Any,
        treatment: Any,
        propensity: Any,
        cleaning: Cleaning,
        notes: list[str],
        names: list[Any] | None = None,
    ) -> tuple[TreatmentData, np.ndarray]:
        if not np.shape(y) == np.shape(treatment) == (len(table),):
            raise InputError(f"y and treatment need one value for each of X's {len(table)} rows.")
        given = {"treatment": pd.Series(treatment).array, "y": pd.Series(y).array}
        records = as_table(pd.DataFrame(given, table.index), "the data")
        columns = "treatment", "y"
        general = Cleaning({EVERY_COLUMN: cleaning.codes.get(EVERY_COLUMN, ())})
        return read_treatments(records, columns, propensity, general, self, notes, names)
