"""scikit-learn's arguments, in the forms that regomi takes."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regomi._information import mutual_info
from regomi._input.options import InfoKeywords, integer
from regomi._input.ranked import Ranked
from regomi._input.samples import FEWEST_ROWS, NO_LIMIT, Sample, read
from regomi._run.extras import needs_extra
from regomi._tables import scores

with needs_extra("sklearn"):
    from joblib import effective_n_jobs
    from scipy.sparse import issparse
    from sklearn.utils import check_array, column_or_1d

_MOST_NEIGHBOURS = 1_000
# A feature is a near-copy as far as less than this share of it is new.
NEAR_COPY = 0.2


class Features:
    """A feature matrix of any kind that scikit-learn takes, with its labels marked."""

    def __init__(self, X: Any, discrete: Any) -> None:
        if not is_frame(X):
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
        self.sample = as_labels(Sample("X", sources, self._rows), self._mask(discrete))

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
        for at in np.flatnonzero(new < NEAR_COPY).tolist():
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


def is_frame(X: Any) -> bool:
    """Whether it is a data frame, other than one that scikit-learn takes for a sparse matrix."""
    if hasattr(X, "iloc") and X.ndim == 2:
        return not all(hasattr(dtype, "fill_value") for dtype in X.dtypes)
    return hasattr(X, "columns")


def vector(y: Any, dtype: str | None) -> Any:
    return check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=dtype, input_name="y")


def categorical(y: Any) -> Sample | None:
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


def as_labels(sample: Sample, mask: NDArray[np.bool_]) -> Sample:
    sources = [
        source._replace(unordered=True) if is_label else source
        for source, is_label in zip(sample.sources, mask, strict=True)
    ]
    return replace(sample, sources=sources)


def keywords_of(
    n_neighbors: Any, random_state: Any, n_jobs: Any, weights: Any, rows: int
) -> InfoKeywords:
    keywords: InfoKeywords = {"workers": effective_n_jobs(n_jobs)}
    if weights is not None:
        keywords["weights"] = replace(read(weights, "sample_weight"), index=None)
    if n_neighbors is not None:
        keywords["k"] = min(
            integer("n_neighbors", n_neighbors, at_least=1), rows - 1, _MOST_NEIGHBOURS
        )
    if isinstance(random_state, np.random.RandomState):
        keywords["rng"] = int(random_state.randint(2**32, dtype=np.uint32))
    elif random_state is not None:
        keywords["rng"] = integer("random_state", random_state, at_least=0, at_most=2**64 - 1)
    return keywords
