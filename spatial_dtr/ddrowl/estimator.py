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
from spatial_dtr.ddrowl.survival.outcome import complete_times
from spatial_dtr.ddrowl.survival.status import is_none, read_status, status_column, without_status
from spatial_dtr.ddrowl.survival.suspicion import refuse_unread_status
from spatial_dtr.inputs.lookup import require_column

ASK_STATUS = 'If that is so, give status="{status}". If no time is censored, give status="none".'


class DDROWL(RuleOptions, BaseEstimator):
    """Learns which arm to give each person. Its parameters are the fields of `RuleOptions`.

    It is a scikit-learn estimator. After `fit`, `policy_` is the rule, which can be saved,
    `classes_` holds the arms, and `notes_` says what was assumed or left out. For a censored time,
    `survival_.horizon` is the horizon.
    """

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        treatment: ArrayLike,
        propensity: ArrayLike | None = None,
        status: ArrayLike | None = None,
    ) -> Self:
        """Learn the rule from covariates `X` [people, columns], outcomes `y` and arms `treatment`.

        `propensity` is a trial's known chance of treatment: a number, or an array of shape [arms],
        [people] or [people, arms]. By default it is estimated. `status` makes `y` a censored time.
        It is an array [people] or a column of `X`, or "none" to say that `y` is a plain number.
        """
        self.check_options()
        table, notes = as_table(X, "X"), list[str]()
        cleaning = Cleaning.of(table, self.missing_codes, self.ranges)
        data, rows = self._treatments(table, y, treatment, propensity, status, cleaning, notes)
        own = status_column(table, status, self) if isinstance(status, str | None) else None
        names = [name for name in table.columns if name != own]
        if status is None:
            time = str(getattr(y, "name", None) or "y"), data.outcome
            refuse_unread_status(table, rows, time, names, names, ASK_STATUS)
        names = without_status(table.iloc[rows], names, data.status, False, notes)
        layout, people = read_people(table, names, False, self, cleaning, notes)
        rng, data = (
            np.random.default_rng(self.random_state),
            replace(data, people=people.take(rows)),
        )
        data, self.survival_ = complete_times(data, self, "y", rng)
        notes += self.survival_.notes() if self.survival_ else []
        self.fitted_, self.layout_ = fit_rule(data, self, rng), layout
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
        self,
        X: Any,
        y: ArrayLike,
        treatment: ArrayLike,
        propensity: ArrayLike | None = None,
        status: ArrayLike | None = None,
    ) -> float:
        """Return the doubly robust value on new people. Under `minimise` it is negated."""
        policy, table = self._policy(X), as_table(X, "X")
        cleaning, survival = policy.layout.cleaning, self.survival_
        if (survival is None) != (status is None or is_none(status)):
            raise InputError("score needs a status if fit had one, and otherwise takes none.")
        data, rows = self._treatments(
            table, y, treatment, propensity, status, cleaning, [], policy.arm_labels
        )
        if survival:
            reader = replace(policy, layout=self.layout_, encoder=survival.encoder)
            data = survival.complete(replace(data, people=reader.read(table, []).take(rows)))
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
        status: Any,
        cleaning: Cleaning,
        notes: list[str],
        names: list[Any] | None = None,
    ) -> tuple[TreatmentData, np.ndarray]:
        if not np.shape(y) == np.shape(treatment) == (len(table),):
            raise InputError(f"y and treatment need one value for each of X's {len(table)} rows.")
        given = {"treatment": pd.Series(treatment).array, "y": pd.Series(y).array}
        if not (status is None or is_none(status)):
            status = table[require_column(table, status)] if isinstance(status, str) else status
            if np.shape(status) != (len(table),):
                raise InputError(f"status needs one value for each of X's {len(table)} rows.")
            given["status"] = pd.Series(status).array
        records = as_table(pd.DataFrame(given, table.index), "the data")
        columns = "treatment", "y"
        general = Cleaning({EVERY_COLUMN: cleaning.codes.get(EVERY_COLUMN, ())})
        ends = None
        if "status" in given:
            learned = self.survival_.status if names and self.survival_ else None
            ends = read_status(records, ("y", "status"), general, self.event, notes, learned)
        return read_treatments(records, columns, propensity, general, self, notes, names, ends)
