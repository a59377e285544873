"""Fills the page's template. Jinja escapes all that goes in."""

import math
import re
from collections.abc import Sequence
from functools import cache

import jinja2
import numpy as np
from markupsafe import Markup

from regomi._core import __version__
from regomi._input.options import FALSE_DISCOVERIES, Floats
from regomi._report import heatmap, tree
from regomi._report.findings import Findings
from regomi._report.pairs import Pair
from regomi._show.pictures import Picture, Scatter, facing, grid, on_one_axis, picture
from regomi._show.text import percent, printable, shorten

_CARDS, _RANKED_CARDS, _LEAK_CARDS, _LISTED = 12, 8, 4, 100
_DOTS = 1_000
# The size of a scatter plot, in its own units.
_WIDTH, _HEIGHT = 300, 240
# A tree with more links is set in columns.
_SHORT_TREE = 20


def render(found: Findings, title: str | None, how_read: Sequence[str] = ()) -> str:
    """`how_read` is what the command line has to say about a file."""
    found.stages.start("pictures")
    policy = found.options.nan_policy

    def cards(pairs: list[Pair]) -> list[tuple[Pair, Picture]]:
        drawn = []
        for pair in pairs:
            is_feature = pair.y is found.target
            x, y = (pair.x, pair.y) if is_feature else facing(pair.x, pair.y)
            if (x.present & y.present).any() or is_feature:
                with_gaps = policy == "value" or (is_feature and policy == "auto")
                keywords = {"with_gaps": with_gaps, "of_gaps": pair.shape == "gaps"}
                drawn.append((pair, picture(x, y, found.counting, dots=_DOTS, **keywords)))
        if pairs and pairs[0].y is found.target:
            shared = on_one_axis([each for _, each in drawn], pairs[0].y)
            return list(zip(pairs, shared, strict=True))
        return drawn

    links, strongest = tree.links(found.pairs), found.strongest(_LISTED)
    telling = [pair for pair in found.ranking if pair.shape and pair.x not in found.leaking]
    leaks = [leak.subject for leak in found.leaks]
    page = (
        environment()
        .get_template("page.html")
        .render(
            found=found,
            title=printable("What depends on what" if title is None else title),
            how_read=[printable(line).strip() for line in how_read],
            cards=cards(strongest[:_CARDS]),
            listed=strongest[_CARDS:],
            telling=telling,
            alone={pair.x: pair.info for pair in found.ranking},
            grid=lambda a, b, target: grid(a, b, target, found.counting),
            ranked_cards=cards(telling[:_RANKED_CARDS]),
            leak_cards=cards([pair for pair in found.ranking if pair.x in leaks][:_LEAK_CARDS]),
            map=heatmap.heat_map(found.pairs) if len(found.pairs) else None,
            forest=tree.forest(links, found.target),
            tree_is_long=len(links) > _SHORT_TREE,
            tree_is_cut=len(links) == tree.MOST_LINKS,
            level=FALSE_DISCOVERIES,
            version=__version__,
        )
    )
    found.stages.finish()
    return page


def _points(picture: Scatter, xs: Floats, ys: Floats) -> list[str]:
    places = np.c_[picture.across.place(xs) * _WIDTH, (1 - picture.up.place(ys)) * _HEIGHT]
    return [f"{x} {y}" for x, y in places.round().astype(int).tolist()]


def _breakable(text: str) -> Markup:
    """Lets a line end between the words of a name such as "Sale_Price"."""
    return Markup("<wbr>").join(re.split(r"(?<=[_/])(?=[^\W_]{2})", text))


def _fixed(value: float, digits: int = 2) -> str:
    return "\u2013" if math.isnan(value) else f"{value:.{digits}f}"


def _amount(value: float) -> str:
    """Three decimals, or as many as show two digits."""
    if not abs(value) > 0:
        return _fixed(value, 0)
    return _fixed(value, max(3, 1 - math.floor(math.log10(abs(value)))))


@cache
def environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("regomi._report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["frame"] = f"0 0 {_WIDTH} {_HEIGHT}"
    environment.tests["known"] = lambda value: not math.isnan(value)
    environment.filters.update(
        count="{:,}".format,
        fixed=_fixed,
        p=lambda p: "\u2013" if math.isnan(p) else "<\u202f0.001" if p < 0.001 else f"{p:.3f}",
        # Only a column that fixes another should read 1.00.
        score=lambda value: _fixed(value, 3 if 0.995 <= value < 0.9995 else 2),
        amount=_amount,
        percent=percent,
        at=lambda value, scale: f"{100 * scale.place(value):.1f}%",
        ink=lambda colour: "#fff" if sum(bytes.fromhex(colour[1:])) < 420 else "#1b2430",
        points=_points,
        breakable=_breakable,
        colour=heatmap.colour,
        shorten=shorten,
    )
    return environment
