"""Feature selection for scikit-learn: its two scoring functions, and two selectors."""

from dataclasses import replace
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from regomi._input.options import InfoKeywords, flag, integer
from regomi._input.samples import FEWEST_ROWS, Sample, read
from regomi._run.extras import needs_extra
from regomi._select import Mode, select
from regomi.sklearn._features import (
    NEAR_COPY,
    Features,
    as_labels,
    categorical,
    is_frame,
    keywords_of,
    vector,
)

with needs_extra("sklearn"):
    from sklearn import get_config
    from sklearn.base import BaseEstimator
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils import Tags, check_array
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data

__all__ = ["InformationSelector", "MRMRSelector", "mutual_info_classif", "mutual_info_regression"]


def mutual_info_regression(
    X: Any,
    y: Any,
    *,
    discrete_features: Any = "auto",
    n_neighbors: int | None = None,
    copy: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
    sample_weight: Any = None,
) -> NDArray[np.float64]:
    """The information between each feature and a numeric target, in nats.

    It takes the arguments of `sklearn.feature_selection.mutual_info_regression`, and estimates as
    `regomi.scores` does.

    Parameters
    ----------
    X, y
        The features, dense or sparse, and the target. Rows are paired by position. `X` may also
        hold missing values, labels and dates. Text that spells numbers is read as numbers.
    discrete_features
        Which features are labels without an order: True, False, a mask or indices. "auto" is none
        of a dense matrix, and the whole-numbered ones of a sparse one. Ties need no declaring.
    n_neighbors
        Use neighbours 1 to this number. None is regomi's default.
    copy
        Has no effect, since the input is never changed.
    random_state
        An int or a `RandomState`, for breaking ties. None is a fixed seed, so results repeat.
    n_jobs
        Threads, counted as in scikit-learn: None is one, and -1 is all.
    sample_weight
        Sampling weights, as `weights` is elsewhere in regomi. They are not counts of repeated rows.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn.feature_selection import SelectKBest
    >>> from regomi.sklearn import mutual_info_regression
    >>> X, y = make_friedman1(n_samples=5_000, random_state=0)  # only the first five matter
    >>> SelectKBest(mutual_info_regression, k=5).fit(X, y).get_support(indices=True)
    array([0, 1, 2, 3, 4])
    """
    flag("copy", copy)
    target = categorical(y) or read(vector(y, "numeric"), "y")
    keywords = keywords_of(n_neighbors, random_state, n_jobs, sample_weight, target.rows)
    return Features(X, discrete_features).scores(target, keywords)


def mutual_info_classif(
    X: Any,
    y: Any,
    *,
    discrete_features: Any = "auto",
    n_neighbors: int | None = None,
    copy: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
    sample_weight: Any = None,
) -> NDArray[np.float64]:
    """The information between each feature and a class, in nats.

    Classes have no order, even as numbers. The parameters are those of `mutual_info_regression`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from regomi.sklearn import mutual_info_classif
    >>> X, y = load_iris(return_X_y=True)
    >>> mutual_info_classif(X, y) > 0.8  # the petals tell the species apart
    array([False, False,  True,  True])
    """
    flag("copy", copy)
    target = categorical(y)
    if target is None:
        classes = vector(y, None)
        check_classification_targets(classes)
        target = read(classes, "y")
    keywords = keywords_of(n_neighbors, random_state, n_jobs, sample_weight, target.rows)
    return Features(X, discrete_features).scores(as_labels(target, np.array([True])), keywords)


class _Selector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """A selector that takes sparse matrices, gaps, and frames with columns of any type."""

    discrete_features: Any
    random_state: Any
    n_jobs: int | None
    order_: NDArray[np.intp]
    _frames_by_default = False

    def transform(self, X: Any) -> Any:
        """Keeps the chosen features."""
        if not is_frame(X):
            return super().transform(X)
        # scikit-learn would first make one array of all the columns, which dates don't allow.
        mask = self.get_support()
        validate_data(self, X, skip_check_array=True, reset=False)
        if hasattr(X, "iloc"):
            kept = X.iloc[:, mask]
        else:
            kept = nw.from_native(X, eager_only=True)[:, np.flatnonzero(mask).tolist()].to_native()
        asked = getattr(self, "_sklearn_output_config", {}).get("transform")
        asked = asked or get_config()["transform_output"]
        is_default = asked == "default" and self._frames_by_default
        if is_default or asked == type(X).__module__.partition(".")[0]:
            return kept
        try:
            return check_array(kept, dtype=None, ensure_all_finite=False, ensure_min_features=0)
        except (TypeError, ValueError):  # no type but `object` holds them all
            return nw.from_native(kept, eager_only=True).to_numpy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _read(self, X: Any, y: Any, weights: Any) -> tuple["Features", Sample, InfoKeywords]:
        validate_data(self, X, y, skip_check_array=True)
        features = Features(X, self.discrete_features)
        target = categorical(y) or read(vector(y, None), "y")
        return (
            features,
            target,
            keywords_of(None, self.random_state, self.n_jobs, weights, target.rows),
        )

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "order_")
        return np.isin(np.arange(self.n_features_in_), self.order_)


class InformationSelector(_Selector):
    """Keeps the features that `regomi.select` chooses: by what each adds to those before it.

    It finds features that act only together, and stops by itself. A data frame comes out as a
    frame, with its names and types, unless `set_output` asks for something else.

    Parameters
    ----------
    n_features, mode, level
        As in `regomi.select`.
    always
        Features to keep and to start from, by their names or indices. The others are chosen for
        what they add to these, and `n_features` counts only those.
    discrete_features, random_state, n_jobs
        As in `mutual_info_regression`. The target may be numbers or classes.

    Attributes
    ----------
    order_
        The indices of the kept features, in the order in which they were taken. Those of `always`
        come first.
    gains_, pvalues_
        For each of those, what it adds in nats, and a p-value that allows for the search. Both are
        NaN for those of `always`.
    information_
        What they say about the target together, in nats, beyond what those of `always` say.

    Examples
    --------
    >>> import numpy as np
    >>> from regomi.sklearn import InformationSelector
    >>> X = np.random.default_rng(0).normal(size=(1_000, 20))
    >>> InformationSelector().fit(X, X[:, 3] * X[:, 8] > 0).get_support(indices=True)
    array([3, 8])
    """

    _frames_by_default = True
    # For a selector that was pickled without it.
    always: Any = None

    def __init__(
        self,
        n_features: int | None = None,
        mode: Mode = "minimal",
        *,
        level: float = 0.05,
        always: Any = None,
        discrete_features: Any = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features = n_features
        self.mode = mode
        self.level = level
        self.always = always
        self.discrete_features = discrete_features
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Chooses the features. `groups` has a label for each row, as in `GroupKFold`, and
        `sample_weight` a sampling weight."""
        features, target, keywords = self._read(X, y, sample_weight)
        if target.rows < FEWEST_ROWS:
            raise ValueError(f"a selection needs {FEWEST_ROWS} rows, not n_samples={target.rows}")
        kept = self._always()
        rest = np.setdiff1d(np.arange(features.count), kept)
        if not rest.size:
            raise ValueError("always holds every feature, and leaves none to choose from")
        found = select(
            features.sample.only(rest.tolist()),
            target,
            given=features.sample.only(kept) if kept else None,
            n_features=self.n_features,
            mode=self.mode,
            level=self.level,
            groups=groups if groups is None else replace(read(groups, "groups"), index=None),
            weights=keywords.get("weights"),
            time=False,
            rng=keywords.get("rng", 0),
            workers=keywords["workers"],
        )
        self.order_ = np.array([*kept, *rest[found.features]], np.intp)
        untested = np.full(len(kept), np.nan)
        self.gains_, self.pvalues_ = np.r_[untested, found.gains], np.r_[untested, found.pvalues]
        self.information_ = found.information
        return self

    def _always(self) -> list[int]:
        names, places = list(getattr(self, "feature_names_in_", [])), []
        for feature in () if self.always is None else np.array(self.always, object, ndmin=1):
            if isinstance(feature, str) and feature not in names:
                raise ValueError(f"always: X has no column called {feature!r}")
            place = names.index(feature) if isinstance(feature, str) else feature
            places.append(integer("always", place, at_least=0, at_most=self.n_features_in_ - 1))
        return list(dict.fromkeys(places))


class MRMRSelector(_Selector):
    """Picks the features that say most about the target, and skips their near-copies.

    It is greedy, in the manner of minimum-redundancy maximum-relevance selection. Each step takes
    the feature f with the most

        I(f; y) min(1, (1 - r^2) / 0.2)^4

    where r, from 0 to 1, is how nearly some feature taken so far fixes f: the lesser of their score
    and the correlation ratio of f's ranks. For Gaussian features it is about their correlation, so
    a feature loses nothing until that passes 0.89.

    Parameters
    ----------
    n_features
        How many features to keep, or all if there are fewer.
    discrete_features, random_state, n_jobs
        As in `mutual_info_regression`. The target may be numbers or classes.

    Attributes
    ----------
    scores_
        Each feature's information about the target, in nats.
    order_
        The indices of the kept features, in the order in which they were taken.

    Examples
    --------
    >>> import numpy as np
    >>> from regomi.sklearn import MRMRSelector
    >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 2_000))
    >>> X = np.column_stack([a, np.exp(a), noise, b])
    >>> MRMRSelector(2).fit(X, 2 * a + b).order_
    array([0, 3])
    """

    def __init__(
        self,
        n_features: int = 10,
        *,
        discrete_features: Any = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features = n_features
        self.discrete_features = discrete_features
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Chooses the features. The cost is that of `n_features` calls of `regomi.scores`."""
        wanted = integer("n_features", self.n_features, at_least=1)
        features, target, keywords = self._read(X, y, sample_weight)
        relevance = features.scores(target, keywords)
        new = np.ones(features.count)
        order = [int(relevance.argmax())]
        while len(order) < min(wanted, features.count):
            new = np.minimum(new, features.new_beside(order[-1], keywords))
            merit = relevance * np.minimum(1, new / NEAR_COPY) ** 4
            merit[order] = -1
            order.append(int(np.lexsort((-new, -merit))[0]))
        self.scores_ = relevance
        self.order_ = np.array(order)
        return self
