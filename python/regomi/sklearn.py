"""Feature selection for scikit-learn: its two scoring functions, and two selectors."""

import math
from dataclasses import replace
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from regomi._information import mutual_info
from regomi._input.options import InfoKeywords, flag, integer
from regomi._input.samples import FEWEST_ROWS, NO_LIMIT, Sample, read
from regomi._ranked import Ranked
from regomi._run.extras import needs_extra
from regomi._select import Mode, select
from regomi._tables import scores

with needs_extra("sklearn"):
    from joblib import effective_n_jobs
    from scipy.sparse import issparse
    from sklearn import get_config
    from sklearn.base import BaseEstimator
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils import Tags, check_array, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data

__all__ = ["InformationSelector", "MRMRSelector", "mutual_info_classif", "mutual_info_regression"]

_MOST_NEIGHBOURS = 1_000
# A feature is a near-copy as far as less than this share of it is new.
_NEAR_COPY = 0.2


def mutual_info_regression(
    X: Any,
    y: Any,
    *,
    discrete_features: Any = "auto",
    n_neighbors: int | None = None,
    copy: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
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
    target = _categorical(y) or read(_vector(y, "numeric"), "y")
    keywords = _keywords(n_neighbors, random_state, n_jobs, target.rows)
    return _Features(X, discrete_features).scores(target, keywords)


def mutual_info_classif(
    X: Any,
    y: Any,
    *,
    discrete_features: Any = "auto",
    n_neighbors: int | None = None,
    copy: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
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
    target = _categorical(y)
    if target is None:
        classes = _vector(y, None)
        check_classification_targets(classes)
        target = read(classes, "y")
    keywords = _keywords(n_neighbors, random_state, n_jobs, target.rows)
    return _Features(X, discrete_features).scores(_as_labels(target, np.array([True])), keywords)


class _Selector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """A selector that takes sparse matrices, gaps, and frames with columns of any type."""

    discrete_features: Any
    random_state: Any
    n_jobs: int | None
    order_: NDArray[np.intp]
    _frames_by_default = False

    def transform(self, X: Any) -> Any:
        """Keeps the chosen features."""
        if not _is_frame(X):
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

    def _read(self, X: Any, y: Any) -> tuple["_Features", Sample, InfoKeywords]:
        validate_data(self, X, y, skip_check_array=True)
        features = _Features(X, self.discrete_features)
        target = _categorical(y) or read(_vector(y, None), "y")
        return features, target, _keywords(None, self.random_state, self.n_jobs, target.rows)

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
    discrete_features, random_state, n_jobs
        As in `mutual_info_regression`. The target may be numbers or classes.

    Attributes
    ----------
    order_
        The indices of the kept features, in the order in which they were taken.
    gains_, pvalues_
        For each of those, what it adds in nats, and a p-value that allows for the search.
    information_
        What they say about the target together, in nats.

    Examples
    --------
    >>> import numpy as np
    >>> from regomi.sklearn import InformationSelector
    >>> X = np.random.default_rng(0).normal(size=(1_000, 20))
    >>> InformationSelector().fit(X, X[:, 3] * X[:, 8] > 0).get_support(indices=True)
    array([3, 8])
    """

    _frames_by_default = True

    def __init__(
        self,
        n_features: int | None = None,
        mode: Mode = "minimal",
        *,
        level: float = 0.05,
        discrete_features: Any = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features = n_features
        self.mode = mode
        self.level = level
        self.discrete_features = discrete_features
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Chooses the features. `groups` has a label for each row, as in `GroupKFold`."""
        features, target, keywords = self._read(X, y)
        if target.rows < FEWEST_ROWS:
            raise ValueError(f"a selection needs {FEWEST_ROWS} rows, not n_samples={target.rows}")
        found = select(
            features.sample,
            target,
            n_features=self.n_features,
            mode=self.mode,
            level=self.level,
            groups=groups if groups is None else replace(read(groups, "groups"), index=None),
            time=False,
            rng=keywords.get("rng", 0),
            workers=keywords["workers"],
        )
        self.order_ = np.array(found.features, np.intp)
        self.gains_, self.pvalues_ = found.gains, found.pvalues
        self.information_ = found.information
        return self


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

    def fit(self, X: Any, y: Any) -> Self:
        """Chooses the features. The cost is that of `n_features` calls of `regomi.scores`."""
        wanted = integer("n_features", self.n_features, at_least=1)
        features, target, keywords = self._read(X, y)
        relevance = features.scores(target, keywords)
        new = np.ones(features.count)
        order = [int(relevance.argmax())]
        while len(order) < min(wanted, features.count):
            new = np.minimum(new, features.new_beside(order[-1], keywords))
            merit = relevance * np.minimum(1, new / _NEAR_COPY) ** 4
            merit[order] = -1
            order.append(int(np.lexsort((-new, -merit))[0]))
        self.scores_ = relevance
        self.order_ = np.array(order)
        return self


class _Features:
    """A feature matrix of any kind that scikit-learn takes, with its labels marked."""

    def __init__(self, X: Any, discrete: Any) -> None:
        if not _is_frame(X):
            # Left to NumPy, a list with a word in it would become all strings.
            has_words = isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "SU"
            X = check_array(
                np.array(X, object) if has_words else X,
                accept_sparse="csc",
                dtype=None,
                ensure_all_finite=False,
                input_name="X",
            )
            X = X.astype(object) if X.dtype.kind in "SU" else X
        self._rows, self.count = X.shape
        self._sparse: Any = X if issparse(X) else None
        sources = [source.parsed() for source in read(X, "X", NO_LIMIT).sources]
        self.sample = _as_labels(Sample("X", sources, self._rows), self._mask(discrete))

    def scores(self, target: Sample, keywords: InfoKeywords) -> NDArray[np.float64]:
        """A feature that is nearly always missing says nothing, and gets 0."""
        if target.rows == self._rows < FEWEST_ROWS:
            return np.zeros(self.count)
        return np.nan_to_num(np.asarray(scores(self.sample, target, **keywords), np.float64))

    def new_beside(self, index: int, keywords: InfoKeywords) -> NDArray[np.float64]:
        """For each feature, 1 - r^2, where r is how nearly the one at `index` fixes it."""
        taken, keywords = self.sample.only([index]), keywords | {"nan_policy": "value"}
        known = Ranked(taken.columns()[0])
        new = 1 - self.scores(taken, keywords | {"normalize": True}) ** 2
        # A score is also 1 where a feature fixes the other. Its own entropy tells the two apart.
        for at in np.flatnonzero(new < _NEAR_COPY).tolist():
            own = self.sample.only([at])
            shared, whole = (mutual_info(own, other, **keywords) for other in (taken, own))
            new[at] = 1 - np.expm1(-2 * shared) / np.expm1(-2 * max(whole, shared))
            # A few thin branches score as high as one, though which branch a row is on is new.
            new[at] = max(new[at], _unexplained(Ranked(own.columns()[0]), known))
        return new

    def _mask(self, discrete: Any) -> NDArray[np.bool_]:
        if isinstance(discrete, bool | np.bool_):
            return np.full(self.count, discrete)
        if isinstance(discrete, str) and discrete == "auto":
            if self._sparse is None:
                return np.zeros(self.count, bool)
            # As labels, weights such as tf-idf would all differ, and say nothing.
            fractional = self._sparse.copy()
            fractional.data = np.nan_to_num(fractional.data, posinf=0, neginf=0) % 1 != 0
            return np.ravel(fractional.sum(axis=0) == 0).astype(bool)
        given = np.asarray(discrete)
        if given.dtype == bool and given.shape == (self.count,):
            return given
        are_indices = given.ndim == 1 and (given.dtype.kind in "iu" or not given.size)
        if not are_indices or not ((given >= -self.count) & (given < self.count)).all():
            raise ValueError(
                f'discrete_features must be "auto", True, False, or a mask or indices for '
                f"{self.count} features, not {discrete!r}"
            )
        mask = np.zeros(self.count, bool)
        mask[given.astype(np.intp)] = True
        return mask


def _unexplained(feature: Ranked, known: Ranked) -> float:
    """1 less the correlation ratio of a feature's ranks on about sqrt(n) bins of another."""
    if feature.column.nominal or len(feature.counts) < 2:
        return 0.0
    count = min(math.isqrt(len(known.levels)), np.iinfo(np.uint8).max)
    bins = (known.levels if known.column.nominal else known.bins(count))[feature.present]
    ranks = feature.shares()[feature.present]
    means = np.bincount(bins, ranks)[bins] / np.bincount(bins)[bins]
    return float(np.var(ranks - means) / np.var(ranks))


def _is_frame(X: Any) -> bool:
    """Whether it is a data frame, other than one that scikit-learn takes for a sparse matrix."""
    if hasattr(X, "iloc") and X.ndim == 2:
        return not all(hasattr(dtype, "fill_value") for dtype in X.dtypes)
    return hasattr(X, "columns")


def _vector(y: Any, dtype: str | None) -> Any:
    return check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=dtype, input_name="y")


def _categorical(y: Any) -> Sample | None:
    """The target if it is categorical. As an array it would be its labels, which may be numbers."""
    if not any(hasattr(y, mark) for mark in ("iloc", "categories", "null_count", "schema")):
        return None
    target = read(y, "y")
    source, *others = target.sources
    if others or not source.categories or source.is_text:
        return None
    if len(source.values) < target.rows:
        raise ValueError("Input y contains NaN.")
    return replace(target, index=None)


def _as_labels(sample: Sample, mask: NDArray[np.bool_]) -> Sample:
    sources = [
        source._replace(unordered=True) if is_label else source
        for source, is_label in zip(sample.sources, mask, strict=True)
    ]
    return replace(sample, sources=sources)


def _keywords(n_neighbors: Any, random_state: Any, n_jobs: Any, rows: int) -> InfoKeywords:
    keywords: InfoKeywords = {"workers": effective_n_jobs(n_jobs)}
    if n_neighbors is not None:
        keywords["k"] = min(
            integer("n_neighbors", n_neighbors, at_least=1), rows - 1, _MOST_NEIGHBOURS
        )
    if isinstance(random_state, np.random.RandomState):
        keywords["rng"] = int(random_state.randint(2**32, dtype=np.uint32))
    elif random_state is not None:
        keywords["rng"] = integer("random_state", random_state, at_least=0, at_most=2**64 - 1)
    return keywords
