"""Fills the page's template. Jinja escapes all that goes in."""

import math
from collections.abc import Sequence
from functools import cache

import jinja2

from regomi._core import __version__
from regomi._report import heatmap, pictures, tree
from regomi._report.findings import Findings, Pair
from regomi._shapes import FALSE_DISCOVERIES
from regomi._show.text import printable, shorten

_CARDS, _RANKED_CARDS, _LISTED = 20, 10, 100


def render(found: Findings, title: str | None, how_read: Sequence[str] = ()) -> str:
    """`how_read` is what the command line has to say about a file."""

    def picture(pair: Pair) -> pictures.Picture:
        with_gaps = pair.y is found.target or found.options.nan_policy == "value"
        with_gaps &= found.options.nan_policy in ("auto", "value")
        return pictures.picture(pair.x, pair.y, found.options.seed, with_gaps=with_gaps)

    links = tree.links(found.pairs)
    strongest = found.strongest(_LISTED)
    return (
        environment()
        .get_template("page.html")
        .render(
            found=found,
            title=printable("What depends on what" if title is None else title),
            how_read=[printable(line).strip() for line in how_read],
            cards=strongest[:_CARDS],
            listed=strongest[_CARDS:],
            ranked_cards=[pair for pair in found.ranking if pair.shape][:_RANKED_CARDS],
            picture=picture,
            side=pictures.SIDE,
            map=heatmap.heat_map(found.pairs) if len(found.pairs) else None,
            forest=tree.forest(links, found.target),
            tree_is_long=len(links) > _CARDS,
            tree_is_cut=len(links) == tree.MOST_LINKS,
            level=FALSE_DISCOVERIES,
            version=__version__,
        )
    )


def _fixed(value: float, digits: int = 2) -> str:
    return "\u2013" if math.isnan(value) else f"{value:.{digits}f}"


@cache
def environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("regomi._report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["known"] = lambda value: not math.isnan(value)
    environment.filters.update(
        count="{:,}".format,
        fixed=_fixed,
        p=lambda p: "\u2013" if math.isnan(p) else "<\u202f0.001" if p < 0.001 else f"{p:.3f}",
        # Only a column that fixes another should read 1.00.
        score=lambda value: _fixed(value, 3 if 0.995 <= value < 0.9995 else 2),
        colour=heatmap.colour,
        shorten=shorten,
    )
    return environment
