"""The heat map: named cells for the most dependent columns, and a pixel a pair for all."""

import base64
import struct
import zlib
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regomi._report.pairs import Pairs
from regomi._show.ordering import clustered
from regomi._show.variables import Variable

MOST_NAMED = 80
# A score has a standard error of about 0.07 at so many rows, and its cell is full from there on.
_ENOUGH_ROWS = 200
_SMALLEST_CELL = 0.3
# The colours at scores of 0, 1/2 and 1.
_COLOURS = np.array([[240, 245, 251], [125, 174, 218], [8, 48, 107]])


class Cell(NamedTuple):
    row: int
    column: int
    score: float
    """NaN for no estimate."""
    rows: int
    side: float


class HeatMap(NamedTuple):
    variables: list[Variable]
    cells: list[Cell]
    """One for each pair that is not noise, below the diagonal."""
    overview: str | None
    """A PNG file in base 64, if there are too many columns to name."""


def colour(score: float) -> str:
    return "#" + _shades()[round(100 * min(max(score, 0), 1)) * 3 :][:3].hex()


@cache
def _shades() -> bytes:
    return _palette(np.linspace(0, 1, 101))


def heat_map(pairs: Pairs) -> HeatMap:
    scores = pairs.matrix(np.where(pairs.is_real | np.isnan(pairs.strength), pairs.strength, 0))
    known = np.nan_to_num(scores)
    kept, overview = np.arange(len(scores)), None
    if len(scores) > MOST_NAMED:
        order = clustered(known)
        overview = _png((255 * known[np.ix_(order, order)]).astype(np.uint8))
        kept = np.sort(np.argsort(-known.max(axis=1), kind="stable")[:MOST_NAMED])
    kept = kept[clustered(known[np.ix_(kept, kept)])]
    variables = [pairs.variables[at] for at in kept.tolist()]
    # A column with a rare value rests on the rows that have it.
    uncommon = np.array([variable.uncommon for variable in variables])
    counts, scores = (
        each[np.ix_(kept, kept)] for each in (pairs.matrix(pairs.rows["n"], 0), scores)
    )
    rows = np.minimum(counts, 2 * np.minimum.outer(uncommon, uncommon))
    sides = np.clip(np.sqrt(rows / _ENOUGH_ROWS), _SMALLEST_CELL, 1)
    cells = [
        Cell(int(i), int(j), scores[i, j], int(counts[i, j]), round(float(sides[i, j]), 2))
        for i, j in np.argwhere(np.tril(scores != 0, -1))
    ]
    return HeatMap(variables, cells, overview)


def _palette(scores: NDArray[np.float64]) -> bytes:
    channels = [np.interp(scores, [0, 0.5, 1], channel) for channel in _COLOURS.T]
    return np.transpose(channels).astype(np.uint8).tobytes()


def _png(shades: NDArray[np.uint8]) -> str:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    # Sixteen shades compress well. Each line starts with its filter, which is none.
    lines = np.pad(shades // 16, [(0, 0), (1, 0)])
    chunks = [
        chunk(b"IHDR", struct.pack(">IIBBBBB", len(shades), len(shades), 8, 3, 0, 0, 0)),
        chunk(b"PLTE", _palette(np.linspace(0, 1, 16))),
        chunk(b"IDAT", zlib.compress(lines.tobytes())),
        chunk(b"IEND", b""),
    ]
    return base64.b64encode(b"\x89PNG\r\n\x1a\n" + b"".join(chunks)).decode()
