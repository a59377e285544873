"""Other libraries' types are ranked as what they are, or refused in our words."""

import datetime
import zoneinfo
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import regomi
from regomi._input.samples import read

N = 200
RANKS = np.random.default_rng(0).permutation(N)
Y = RANKS + 30 * np.random.default_rng(1).normal(size=N)
GAP = np.arange(N) % 7 == 0
BACKWARDS = [f"c{-rank}" for rank in range(N)]
CODES = RANKS // 4
WORDS = [f"word {code * 37 % 50}" for code in CODES]

ORDERED = {
    "large integers": pa.array(RANKS + 2**62),
    "decimals": pa.array([1 + Decimal(int(rank)) / 10**25 for rank in RANKS]),
    "nanoseconds of a day": pa.array(RANKS).cast(pa.time64("ns")),
    "seconds of a day": pa.array(RANKS, pa.int32()).cast(pa.time32("s")),
    "stamps at an offset": pa.array(RANKS + 2**60).cast(pa.timestamp("ns", "+05:30")),
    "durations": pa.array(RANKS).cast(pa.duration("ns")),
    "dates past 9999": pa.array(RANKS + 4_000_000, pa.int32()).cast(pa.date32()),
    "ordered words": pa.DictionaryArray.from_arrays(RANKS, BACKWARDS, ordered=True),
    "ordered numbers": pa.DictionaryArray.from_arrays(RANKS, np.arange(N) * 37 % N, ordered=True),
    "runs": pc.run_end_encode(pa.array(RANKS)),
}
NOMINAL = {
    "strings": pa.array(WORDS),
    "bytes": pa.array(WORDS, pa.binary()),
    "views": pa.array(WORDS, pa.string_view()),
    "a dictionary": pa.array(WORDS).dictionary_encode(),
    "a dictionary of numbers": pa.array(CODES).dictionary_encode(),
    "a dictionary with repeats": pa.DictionaryArray.from_arrays(RANKS, np.arange(N) // 4),
    "a dictionary of views": pa.DictionaryArray.from_arrays(
        CODES, pa.array(BACKWARDS, pa.string_view())
    ),
}
HOLDERS = {
    "array": lambda array: array,
    "chunks": lambda array: pa.chunked_array([array[:7], array[7:]]),
    "record batch": lambda array: pa.record_batch({"a": array}),
    "table": lambda array: pa.table({"a": array}),
    "pandas": lambda array: pd.Series(pd.arrays.ArrowExtensionArray(array)),
}


def raw(x, y=Y):
    return regomi.mutual_info(x, y, clip=False)


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("kind", ORDERED | NOMINAL)
def test_arrow_types_in_every_holder(kind, holder):
    array, plain = (ORDERED[kind], RANKS) if kind in ORDERED else (NOMINAL[kind], np.array(WORDS))
    assert raw(HOLDERS[holder](array)) == raw(plain)
    if kind not in ("runs", "views"):  # which Arrow can't take from
        gappy = array.take(pa.array(np.arange(N), mask=GAP))
        assert raw(HOLDERS[holder](gappy)) == raw(plain[~GAP], Y[~GAP])


def test_chunks_may_each_list_part_of_an_order():
    def chunk(ranks, labels):
        codes = [labels.index(BACKWARDS[rank]) for rank in ranks]
        return pa.DictionaryArray.from_arrays(codes, labels, ordered=True)

    few = [BACKWARDS[rank] for rank in sorted(RANKS[:9])]
    rest = chunk(RANKS[9:], BACKWARDS)
    assert raw(pa.chunked_array([chunk(RANKS[:9], few), rest])) == raw(RANKS)
    with pytest.raises(ValueError, match="chunks of x do not agree on the order"):
        raw(pa.chunked_array([chunk(RANKS[:9], few[::-1]), rest]))


def test_an_arrow_table_may_repeat_a_name():
    matrix = regomi.pairwise(pa.table([RANKS, Y], names=["a", "a"]))
    assert matrix.schema.names == ["a", "a"]
    assert matrix[1][0].as_py() == regomi.mutual_info(RANKS, Y)


def test_scalars_times_and_levels():
    assert raw(list(pa.array(RANKS))) == raw(pl.Series(RANKS).cast(pl.Time)) == raw(RANKS)
    assert raw(pd.MultiIndex.from_arrays([RANKS, CODES])) == raw(np.c_[RANKS, CODES])


@pytest.mark.parametrize("holder", [list, pd.Series, pl.Series, pa.array, np.array])
def test_the_hour_that_comes_twice_is_ranked_by_the_instant(holder):
    start = datetime.datetime(2026, 10, 25, tzinfo=datetime.UTC)
    zone = zoneinfo.ZoneInfo("Europe/Berlin")
    times = [(start + datetime.timedelta(minutes=int(rank))).astimezone(zone) for rank in RANKS]
    assert raw(holder(times)) == raw(RANKS)


def test_xarray_coordinates_must_agree():
    x, y = (xr.DataArray(values, {"time": np.arange(N)}) for values in (RANKS, Y))
    assert raw(x, y) == raw(x, pd.Series(Y)) == raw(x, xr.DataArray(Y)) == raw(RANKS)
    for other in y[::-1], pd.Series(Y)[::-1]:
        with pytest.raises(ValueError, match="x and y have different indexes"):
            raw(x, other)
    axes = {"site": [1, 2], "time": np.arange(N // 2)}
    x, y = (
        xr.DataArray(values.reshape(2, -1, 1), axes | {"variable": [name]})
        for name, values in (("x", RANKS), ("y", Y))
    )
    assert_array_equal(raw(x, y), raw(x.to_numpy(), y.to_numpy()))
    for other in y[::-1], y[:, ::-1]:
        with pytest.raises(ValueError, match="x and y have different indexes"):
            raw(x, other)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (pl.LazyFrame({"a": RANKS}), r"x is a lazy frame.*\.collect\(\)"),
        (pa.array([[1]] * N), "x must hold single values"),
        (pa.array([(1, 2, 3)] * N, pa.month_day_nano_interval()), "x must hold single values"),
        (pa.nulls(N), "at least 5"),
    ],
)
def test_what_has_no_ranks_is_named(x, message):
    with pytest.raises((TypeError, ValueError), match=message) as error:
        raw(x)
    assert type(error.value).__module__ == "builtins"


NUMBERS = st.integers(-3, 3).map(lambda k: 2**53 + k) | st.floats(allow_nan=False) | st.booleans()
DECIMALS = st.decimals(-(10**17), 10**17, places=20) | st.decimals(
    1, "1.0000000000000002", places=20
)
OBJECTS = [NUMBERS, DECIMALS, st.dates(), st.datetimes(), st.times(), st.timedeltas()]


@given(st.one_of(st.lists(kind | st.none(), min_size=2) for kind in OBJECTS), st.data())
def test_objects_sort_and_tie_as_they_do_in_python(values, data):
    values += data.draw(st.lists(st.sampled_from(values)))
    known = [value for value in values if value is not None]
    order = sorted(set(known))
    forms = [values]
    if known and isinstance(known[0], Decimal):
        forms += [
            pa.array(values, pa.decimal128(38, 20)),
            pl.Series(values, dtype=pl.Decimal(38, 20)),
        ]
    for form in forms:
        [column] = read(form, "x").columns()
        assert column.gaps().tolist() == [value is None for value in values]
        ranks = np.unique(column.values[~column.gaps()], return_inverse=True)[1]
        assert ranks.tolist() == [order.index(value) for value in known]
