"""Pictures of what matters for a target, and of a pair that acts together."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from regomi._associations import name_of_target
from regomi._input.options import integer
from regomi._input.samples import Sample, read_together
from regomi.plot._axes import get_axes, label

_COLUMNS = ("feature", "share", "low", "high", "alone", "unique")
_MOST_BANDS = 8
_ROWS_A_CELL = 20
_FEWEST_ROWS = 3


def importance(found: Any, *, top: int = 20, unit: str = "nats", ax: Axes | None = None) -> Axes:
    """Draws the first `top` rows of `regomi.importance`, whose numbers are in `unit`.

    A bar is a feature's share, with its interval. A ring marks what the feature says alone, and a
    diamond what it adds to all the others.

    >>> import numpy as np, regomi
    >>> X = np.random.default_rng(0).normal(size=(500, 4))
    >>> ax = regomi.plot.importance(regomi.importance(X[:, :3], 2 * X[:, 2] + X[:, 0] + X[:, 3]))
    >>> [text.get_text() for text in ax.get_yticklabels()]
    ['2', '0', '1']
    """
    rows = nw.from_native(found, eager_only=True, pass_through=True)
    if not set(_COLUMNS) <= set(rows if isinstance(rows, dict) else getattr(rows, "columns", ())):
        raise TypeError(f"found must be a result of importance, with {', '.join(_COLUMNS)}")
    top, whole = integer("top", top, at_least=1), len(rows["share"])
    names, share, low, high, alone, unique = (np.asarray(rows[name])[:top] for name in _COLUMNS)
    labels, places = [label(name) for name in names], np.arange(len(names))

    size = 5.5 + 0.075 * max(map(len, labels), default=0), min(1.6 + 0.28 * len(names), 26)
    ax = get_axes(ax, size)
    bars = ax.barh(places, share, height=0.75, color="C0", alpha=0.45, label="share")
    ax.hlines(places, low, high, color="C0")
    marks = [
        *ax.plot(alone, places, "o", color="0.2", fillstyle="none", label="alone", clip_on=False),
        *ax.plot(unique, places, "D", color="C1", markersize=4, label="unique", clip_on=False),
    ]
    ax.legend(
        handles=[bars, *marks], ncols=3, frameon=False, loc="lower left", bbox_to_anchor=(0, 1)
    )
    ax.set_yticks(places, labels)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.set_xlim(left=0)
    part = "" if len(names) == whole else f", the first {len(names)} of {whole:,}"
    ax.set_xlabel(f"information about the target ({label(unit)}){part}")
    ax.tick_params(axis="y", length=0, pad=6)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def interaction(x: Any, y: Any, target: Any, *, ax: Axes | None = None) -> Axes:
    """Draws a target over two columns, each cut into bands of about as many rows.

    A cell's shade is the target's mean there, or the share of its second commonest label. A cell
    with fewer than 3 rows is blank. Other columns are not held fixed, so their effects show too.

    >>> import numpy as np, regomi
    >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 2_000))
    >>> regomi.plot.interaction(a, b, a * b + noise).images[0].get_array().shape
    (8, 8)
    """
    [samples], _ = read_together({"x": x, "y": y, "target": target})
    if any(len(sample.sources) != 1 for sample in samples):
        raise ValueError("x, y and target must be one column each")
    known = ~samples[2].columns()[0].gaps()
    if not known.any():
        raise ValueError("no row has the target")
    count = int(np.clip(np.sqrt(known.sum() / _ROWS_A_CELL), 2, _MOST_BANDS))
    (across, x_texts), (up, y_texts) = (
        _bands(data, sample, known, count) for data, sample in zip((x, y), samples, strict=False)
    )
    heights, title = _heights(target, samples[2], known)
    shape, cells = (len(y_texts), len(x_texts)), up * len(x_texts) + across
    sums, rows = (np.bincount(cells, own, np.prod(shape)).reshape(shape) for own in (heights, None))

    ax = get_axes(ax, (7, 5.2))
    means = np.where(rows >= _FEWEST_ROWS, sums / np.maximum(rows, 1), np.nan)
    ax.figure.colorbar(ax.imshow(means, origin="lower", aspect="auto"), ax=ax, label=title)
    ax.set_xticks(range(shape[1]), x_texts, rotation=40, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(shape[0]), y_texts)
    ax.set(xlabel=_name(x, samples[0]), ylabel=_name(y, samples[1]))
    ax.tick_params(length=0)
    return ax


def _bands(
    data: Any, sample: Sample, known: NDArray[np.bool_], count: int
) -> tuple[NDArray[np.intp], list[str]]:
    """Each known row's band, and the bands' texts. Rare labels share one, and so do gaps."""
    [column] = sample.columns()
    present = known & ~column.gaps()
    _, first, levels, sizes = np.unique(
        column.dense()[present], return_index=True, return_inverse=True, return_counts=True
    )
    values = np.asarray(data, dtype=object).ravel()[present][first]
    if len(sizes) <= _MOST_BANDS:
        band, texts = np.arange(len(sizes)), [_text(value) for value in values]
    elif column.nominal:
        order = np.argsort(-sizes, kind="stable")
        band = np.minimum(np.argsort(order), _MOST_BANDS)
        texts = [*map(_text, values[order[:_MOST_BANDS]]), "(others)"]
    else:
        middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
        band = np.unique((middles * count).astype(int), return_inverse=True)[1]
        ends = (map(_text, values[band == at][[0, -1]]) for at in range(band[-1] + 1))
        texts = [" to ".join(dict.fromkeys(own)) for own in ends]
    bands = np.full(len(known), len(texts))
    bands[present] = band[levels]
    return bands[known], texts + ["(missing)"] * bool((present != known).any())


def _heights(data: Any, sample: Sample, known: NDArray[np.bool_]) -> tuple[NDArray[Any], str]:
    """A number for each known row of the target, and what their mean is."""
    [column], name = sample.columns(), _name(data, sample)
    values = np.asarray(data, dtype=object).ravel()[known]
    _, first, levels, sizes = np.unique(
        column.dense()[known], return_index=True, return_inverse=True, return_counts=True
    )
    if column.nominal or len(sizes) <= 2:
        shown = np.argsort(-sizes, kind="stable")[:2][-1] if column.nominal else len(sizes) - 1
        return levels == shown, f"share of rows where {name} is {_text(values[first[shown]])}"
    if isinstance(values[0], int | float) and np.isfinite(numbers := values.astype(float)).all():
        return numbers, f"mean of {name}"
    return ((sizes.cumsum() - sizes / 2) / sizes.sum())[levels], f"mean quantile of {name}"


def _text(value: object) -> str:
    if isinstance(value, float):
        value = f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.3g}"
    return label(str(value).removesuffix(" 00:00:00"), 20)


def _name(data: Any, sample: Sample) -> str:
    name = name_of_target(data, sample.labels)
    return label(sample.name if name == "target" else name)
