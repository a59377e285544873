"""The summaries behind the picture of a pair. The report and `plot.pair` draw the same ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regomi._input.options import Floats
from regomi._show.scales import Scale, quantiles, scale_of, scale_of_rates
from regomi._show.text import percent
from regomi._show.variables import Variable

# A number is cut into so many bins, unless it has no more values than a picture has lines.
_BINS, _MOST_LINES, _MOST_COLOURS = 8, 12, 10
# A bin with a smaller share of the rows joins its neighbour.
_THIN = 0.01
# A line on fewer rows sets no axis, and is not quoted.
_FEW_ROWS = 10
_GRID = 4
_TREND_BINS, _TREND_ROWS = 16, 25
_BOX = (0.05, 0.25, 0.5, 0.75, 0.95)
_Z = 1.959964
_HUES = "#3b75af #ef8636 #519e3e #c53a32 #8d69b8 #84584e #d57dbe #bcbd45 #58bbcc #1b2430"
_RAMP = np.array([[222, 235, 247], [107, 160, 210], [8, 48, 107]])
_GREY = "#c4cad3"

_Codes = NDArray[np.intp]


class Rows(NamedTuple):
    """How the rows count."""

    weights: Floats | None = None
    groups: NDArray[Any] | None = None
    """Each row's group, numbered from 0. They widen a rate's interval."""
    seed: int = 0


class Extreme(NamedTuple):
    """A value of y's summary, and where in x it is found."""

    value: str
    where: str


@dataclass(frozen=True)
class _Lines:
    x: Variable
    y: Variable
    labels: list[str]
    """Of x's bins or labels, one to a line."""
    sizes: Floats
    """The independent rows that each line is worth."""

    def _extremes(self, values: Floats, texts: Sequence[str]) -> list[Extreme]:
        lines = np.flatnonzero(self.sizes >= min(_FEW_ROWS, np.median(self.sizes)))
        ends = sorted({lines[values[lines].argmin()], lines[values[lines].argmax()]})
        return [Extreme(texts[at], self.labels[at]) for at in ends]


@dataclass(frozen=True)
class Rates(_Lines):
    """The rate at which y is above its lowest value, with Wilson's 95% interval."""

    rates: Floats
    low: Floats
    high: Floats
    base: float
    scale: Scale
    kind = "rates"

    @property
    def subject(self) -> str:
        return _event(self.y)[0]

    @property
    def extremes(self) -> list[Extreme]:
        return self._extremes(self.rates, [percent(rate) for rate in self.rates])


@dataclass(frozen=True)
class Boxes(_Lines):
    boxes: Floats
    """For each line, y's quantiles at 5, 25, 50, 75 and 95%."""
    medians: list[str]
    base: float
    scale: Scale
    kind = "boxes"

    @property
    def subject(self) -> str:
        return f"median of {self.y.name}"

    @property
    def extremes(self) -> list[Extreme]:
        return self._extremes(self.boxes[:, 2], self.medians)


@dataclass(frozen=True)
class Shares(_Lines):
    """The last line is all the rows."""

    shares: Floats
    classes: list[str]
    colours: list[str]
    kind = "shares"

    @property
    def _telling(self) -> tuple[str, Floats]:
        """The share that varies the most: of a label, or of the values above some class."""
        is_label = self.y.column.nominal
        shares = self.shares if is_label else (1 - self.shares.cumsum(axis=1)).round(9)
        at = (self.sizes[:, None] * (shares - shares[-1]) ** 2).sum(axis=0).argmax()
        return f"{'=' if is_label else 'above'} {self.classes[at]}", shares[:, at]

    @property
    def subject(self) -> str:
        return f"share of {self.y.name} {self._telling[0]}"

    @property
    def extremes(self) -> list[Extreme]:
        shares = self._telling[1]
        return self._extremes(shares, [percent(share) for share in shares])


@dataclass(frozen=True)
class Scatter:
    x: Variable
    y: Variable
    dots: Floats
    """Of shape (2, rows)."""
    trend: Floats
    """In bins of x: its median, and y's three quartiles."""
    across: Scale
    up: Scale
    extremes: list[Extreme]
    kind = "scatter"

    @property
    def subject(self) -> str:
        return f"median of {self.y.name}"


class Grid(NamedTuple):
    """A summary of a target in the cells of two columns' bins or labels."""

    subject: str
    down: list[str]
    across: list[str]
    cells: list[list[tuple[str, float]]]
    """Each one's text, and its shade from 0 to 1. Too few rows leave no text."""


Picture = Rates | Boxes | Shares | Scatter


def picture(
    x: Variable, y: Variable, rows: Rows, *, with_gaps: bool, of_gaps: bool = False, dots: int
) -> Picture:
    """How y depends on x.

    `with_gaps` gives the rows that lack x a line, and `of_gaps` picks a picture that has lines.
    """
    is_used = y.present & (x.present | with_gaps)
    weights = np.where(is_used, 1.0 if rows.weights is None else rows.weights, 0.0)
    if not weights.any():
        raise ValueError("no row has both x and y")
    if _has_rate(y):
        return _rates(x, y, weights, rows.groups)
    if x.has_many_values and not of_gaps and (complete := weights * x.present).any():
        if y.has_many_values:
            return _scatter(x, y, complete, dots, rows.seed)
        if y.column.nominal and len(y.counts) > _MOST_COLOURS:
            return _boxes(y, x, complete)
    return _boxes(x, y, weights) if y.has_many_values else _shares(x, y, weights)


def grid(a: Variable, b: Variable, target: Variable, rows: Rows) -> Grid:
    """The rate of a class, or the median of an amount. Of many labels, the commonest is taken."""
    weights = np.where(target.present, 1.0 if rows.weights is None else rows.weights, 0.0)
    is_rate, (subject, is_class) = _has_rate(target) or target.column.nominal, _event(target)
    balanced = _balanced(weights, is_class) if is_rate else weights
    down, across = (_bands(each, balanced, _GRID, bins=_GRID) for each in (a, b))
    values = np.full((len(down.labels), len(across.labels)), np.nan)
    texts = np.full(values.shape, "", object)
    for cell in np.ndindex(values.shape):
        own = np.flatnonzero((down.codes == cell[0]) & (across.codes == cell[1]) & (weights > 0))
        if len(own) >= _FEW_ROWS and is_rate:
            values[cell] = np.average(is_class[own], weights=weights[own])
            texts[cell] = percent(float(values[cell]))
        elif len(own) >= _FEW_ROWS:
            median = _levels_at(target, weights, own, 0.5)
            values[cell], texts[cell] = target.middles[median], target.text(median, short=True)
    low, high = np.fmin.reduce(values, None), np.fmax.reduce(values, None)
    shades = np.nan_to_num((values - low) / (high - low or 1))
    subject = subject if is_rate else f"median of {target.name}"
    cells = [list(zip(*line, strict=True)) for line in zip(texts, shades, strict=True)]
    return Grid(subject, down.labels, across.labels, cells)


def _has_rate(y: Variable) -> bool:
    """An amount whose quartiles are all 0 leaves no box, so it is shown as a class is."""
    return y.is_two_valued or bool(y.has_many_values and y.counts[0] > _BOX[3] * y.known)


def _event(y: Variable) -> tuple[str, NDArray[np.bool_]]:
    """What has a rate, and the rows in which it happens."""
    if y.has_many_values:
        return f"rate of {y.name} above {y.text(0)}", y.present & (y.levels > 0)
    level = 1 if y.is_two_valued else int(y.counts.argmax())
    return f"rate of {y.name} = {y.text(level)}", y.levels == level


def facing(a: Variable, b: Variable) -> tuple[Variable, Variable]:
    """The two as x and y, where neither is a target."""
    if a.has_many_values or b.has_many_values:
        is_b = (b.has_many_values, not _has_rate(b)) >= (a.has_many_values, not _has_rate(a))
        return (a, b) if is_b else (b, a)
    return (a, b) if len(b.counts) <= len(a.counts) else (b, a)


def on_one_axis(pictures: Sequence[Picture], target: Variable) -> list[Picture]:
    """Pictures of one target, with the same scale for all its rates, or for all its boxes."""
    alike = [each for each in pictures if isinstance(each, Rates | Boxes) and each.y is target]
    if not alike:
        return list(pictures)
    if isinstance(alike[0], Rates):
        parts = ([getattr(each, name) for each in alike] for name in ("rates", "low", "sizes"))
        scale = _scale_for(alike[0].base, *map(np.concatenate, parts))
    else:
        scale = scale_of(target, [[each.scale.low, each.scale.high] for each in alike], _BOX[0])
    changed = {id(each): replace(each, scale=scale) for each in alike}
    return [changed.get(id(each), each) for each in pictures]


def _scale_for(base: float, rates: Floats, low: Floats, sizes: Floats) -> Scale:
    shown = np.append(np.where(sizes >= _FEW_ROWS, rates, np.maximum(low, base)), base)
    return scale_of_rates(base, float(shown.min()), float(shown.max()))


class _Bands(NamedTuple):
    codes: _Codes
    """Each row's line."""
    labels: list[str]
    rows: _Codes
    loose: int = 0
    """So many of the first lines are labels, which have no order of their own."""
    grey: int = 0
    """So many of the last are the other labels, and the gaps."""

    def order(self, keys: Floats) -> _Codes:
        first = np.argsort(-keys[: self.loose], kind="stable")
        return np.append(first, np.arange(self.loose, len(self.labels)))

    def texts(self, order: _Codes) -> list[str]:
        """The labels in this order. Those of few rows say so."""
        notes = [f" ({n} row{'s' * (n > 1)})" * (n < _FEW_ROWS) for n in self.rows.tolist()]
        return [self.labels[at] + notes[at] for at in order]

    def sums(self, weights: Floats) -> Floats:
        return np.bincount(self.codes, weights, len(self.labels)).astype(float)

    def sizes(self, weights: Floats) -> Any:
        """Kish's effective number of rows."""
        return self.sums(weights) ** 2 / self.sums(weights**2)


def _bands(
    variable: Variable,
    weights: Floats,
    most: int = _MOST_LINES,
    merit: Floats | None = None,
    bins: int = _BINS,
) -> _Bands:
    """Bins of about equal weight, or the labels of most merit or weight. No line is empty."""
    mass = np.bincount(variable.levels, weights, len(variable.counts) + 1)
    seen, lines = np.flatnonzero(mass[:-1]), np.zeros(len(mass), np.intp)
    loose = grey = 0
    if variable.column.nominal:
        seen = seen[np.lexsort([-mass[seen], *([] if merit is None else [-merit[seen]])])]
        loose = len(seen) if len(seen) <= most else most - 1
        lines[seen] = np.minimum(np.arange(len(seen)), loose)
        labels = [variable.text(level) for level in seen[:loose]]
        if grey := int(loose < len(seen)):
            labels.append(f"any of {len(seen) - loose:,} others")
    else:
        starts = _starts(mass[seen], bins, each=len(seen) <= most)
        lines[seen] = np.searchsorted(starts, np.arange(len(seen)), "right") - 1
        ends = np.append(starts, len(seen))[1:] - 1
        labels = [
            variable.span(seen[a], seen[b], short=True) for a, b in zip(starts, ends, strict=True)
        ]
    if mass[-1]:
        lines[-1], grey = len(labels), grey + 1
        labels.append(variable.text(len(variable.counts)))
    codes = lines[variable.levels]
    return _Bands(codes, labels, np.bincount(codes[weights > 0]), loose, grey)


def _balanced(weights: Floats, is_class: Any) -> Any:
    """Both classes weigh the same in choosing bins, which are then fine where a rare one is."""
    return weights / np.maximum(np.bincount(is_class, weights), 1e-300)[is_class.astype(np.intp)]


def _merit(x: Variable, weights: Floats, values: Any) -> Any:
    """What each label adds to the sum of squares between labels, or 0 if it has few rows."""
    errors = weights * (values - (weights * values).sum() / weights.sum())
    sums, mass, rows = (np.bincount(x.levels, each) for each in (errors, weights, weights > 0))
    return np.divide(sums**2, mass, out=np.zeros(len(mass)), where=rows >= _FEW_ROWS)


def _starts(mass: Any, count: int, *, each: bool = False) -> _Codes:
    """Where bins start among levels of these weights. With `each`, any may have its own."""
    if len(mass) <= 2:
        return np.arange(len(mass))
    before = (mass.cumsum() - mass) / mass.sum()
    # A heap, as of zeros, takes one bin, and leaves the others to the rest.
    for _ in range(count):
        mass = np.minimum(mass, mass.sum() / count)
    middles = (mass.cumsum() - mass / 2) / mass.sum()
    bins = np.arange(len(mass)) if each else (middles * count).astype(np.intp)
    starts = [0]
    for at in np.flatnonzero(np.diff(bins)) + 1:
        is_first = len(starts) == 1 and before[at] >= _THIN
        if before[at] - before[starts[-1]] >= _THIN and (1 - before[at] >= _THIN or is_first):
            starts.append(int(at))
    return np.array(starts)


def _rates(x: Variable, y: Variable, weights: Floats, groups: NDArray[Any] | None) -> Rates:
    is_class = _event(y)[1]
    base = float((weights * is_class).sum() / weights.sum())
    bands = _bands(x, _balanced(weights, is_class), merit=_merit(x, weights, is_class))
    totals, sizes = bands.sums(weights), bands.sizes(weights)
    rates = bands.sums(weights * is_class) / totals
    if groups is not None:
        cells = groups.astype(np.intp) * len(rates) + bands.codes
        errors = weights * (is_class - rates[bands.codes])
        sums = np.bincount(cells, errors, (int(groups.max()) + 1) * len(rates))
        variances = (sums.reshape(-1, len(rates)) ** 2).sum(axis=0) / totals**2
        units = np.bincount(np.unique(cells[weights > 0]) % len(rates))
        # A line of one group, or of one class, shows no spread: it is worth a row a group.
        is_seen = (variances > 0) & (units > 1)
        worth = np.divide(rates * (1 - rates), variances, out=units.astype(float), where=is_seen)
        sizes = np.minimum(sizes, worth)
    order = bands.order(rates)
    rates, sizes = rates[order], sizes[order]
    pull = _Z**2 / sizes
    middle = (rates + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * np.maximum(rates * (1 - rates), 0) + pull**2 / 4) / (1 + pull)
    low, high = np.clip(middle - reach, 0, rates), np.clip(middle + reach, rates, 1)
    scale = _scale_for(base, rates, low, sizes)
    return Rates(x, y, bands.texts(order), sizes, rates, low, high, base, scale)


def _levels_at(variable: Variable, weights: Floats, rows: Any, shares: Any) -> Any:
    return quantiles(np.bincount(variable.levels[rows], weights[rows]).astype(float), shares)


def _boxes(x: Variable, y: Variable, weights: Floats) -> Boxes:
    bands = _bands(x, weights, merit=_merit(x, weights, np.nan_to_num(y.shares())))
    amounts = y.measure[0]
    lines = range(len(bands.labels))
    levels = np.array([_levels_at(y, weights, bands.codes == at, _BOX) for at in lines])
    order = bands.order(levels[:, 2] + levels.mean(axis=1) / len(amounts))
    levels, sizes = levels[order], bands.sizes(weights)[order]
    boxes = amounts[levels]
    scale = scale_of(y, np.r_[boxes[:, 2], boxes[sizes >= _FEW_ROWS].ravel()], _BOX[0])
    base = amounts[_levels_at(y, weights, slice(None), 0.5)]
    medians = [y.text(level) for level in levels[:, 2]]
    return Boxes(x, y, bands.texts(order), sizes, boxes, medians, base, scale)


def _shares(x: Variable, y: Variable, weights: Floats) -> Shares:
    # The classes are those of the whole column, so that each has one colour in every picture.
    bands, classes = _bands(x, weights), _bands(y, y.present.astype(float), _MOST_COLOURS)
    shape = len(bands.labels), len(classes.labels)
    table = np.bincount(bands.codes * shape[1] + classes.codes, weights, shape[0] * shape[1])
    table = table.reshape(shape)
    order = bands.order(-(table * np.arange(shape[1])).sum(axis=1) / table.sum(axis=1))
    table = np.vstack([table[order], table.sum(axis=0)])
    sizes = np.append(bands.sizes(weights)[order], weights.sum() ** 2 / (weights**2).sum())
    if y.column.nominal:
        colours = _HUES.split()[: classes.loose] + [_GREY] * classes.grey
    else:
        shades = [np.interp(np.linspace(0, 2, shape[1]), range(3), each) for each in _RAMP.T]
        colours = ["#" + rgb.tobytes().hex() for rgb in np.transpose(shades).astype(np.uint8)]
    labels = [*bands.texts(order), "all rows"]
    return Shares(x, y, labels, sizes, table / table.sum(1, keepdims=True), classes.labels, colours)


def _scatter(x: Variable, y: Variable, weights: Floats, most: int, seed: int) -> Scatter:
    rng, rows = np.random.default_rng(seed), np.flatnonzero(weights)
    count = int(np.clip(len(rows) // _TREND_ROWS, 2, _TREND_BINS))
    starts = _starts(np.bincount(x.levels[rows], weights[rows]), count)
    bins = np.searchsorted(starts, x.levels[rows], "right")
    parts = [rows[bins == at] for at in np.unique(bins)]
    middles = np.array([_levels_at(x, weights, part, 0.5) for part in parts])
    levels = np.array([_levels_at(y, weights, part, _BOX[1:4]) for part in parts])
    trend = np.vstack([x.measure[0][middles], y.measure[0][levels].T])
    ends = sorted({levels[:, 1].argmin(), levels[:, 1].argmax()})
    extremes = [Extreme(y.text(levels[at, 1]), f"about {x.text(middles[at])}") for at in ends]
    if len(rows) > most:
        rows = rng.choice(rows, most, replace=False, p=weights[rows] / weights.sum())
    dots = []
    for variable in x, y:
        # Rounded values are spread within their step, or many rows would be one dot.
        amounts, levels = variable.measure[0], variable.levels[rows]
        step = np.diff(amounts).min() * (variable.counts[levels] > 1)
        dots.append(amounts[levels] + step * rng.uniform(-0.35, 0.35, len(rows)))
    return Scatter(x, y, np.array(dots), trend, scale_of(x, trend[0]), scale_of(y), extremes)
