"""A few columns of a large file are what reading it whole gives, and a wrong name fails early."""

import numpy as np
import pandas as pd
import pytest

from cases.files import values
from regomi.cli._arguments import Reading
from regomi.cli.read import large, read_table
from regomi.cli.read.limits import Limits
from regomi.cli.read.names import find_columns

ROWS, MIDDLE = 2_000, 1_500
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.normal(size=(ROWS, 4)).round(3), columns=list("abcd")).assign(
    hue=RNG.choice(["red", "blue", "é"], ROWS), count=RNG.poisson(3, ROWS)
)
CLEAN = FRAME.to_csv(index=False)
CHOSEN = ["hue", "b", "count"]


def with_line(line):
    lines = CLEAN.splitlines()
    return "\n".join([*lines[:MIDDLE], line, *lines[MIDDLE:]])


PLAIN = {
    "as pandas writes it": CLEAN,
    "with an index": FRAME.to_csv(),
    "from Windows": "\ufeff" + FRAME.to_csv(index=False, lineterminator="\r\n"),
    "with decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "with tabs": FRAME.to_csv(index=False, sep="\t"),
    "with quotes": FRAME.to_csv(index=False, quoting=1),
    "with gaps and padding": with_line("1,,3,4, red ,n/a"),
    "with the chosen cells empty": with_line("1,,3,4,,"),
    "with a separator in quotes": with_line('1,2,3,4,"red, dark",1'),
    "with a quote in a cell": with_line('1,2,3,4,"a ""red"" one",1'),
    "with a stray word": with_line("1,oops,3,4,red,1"),
}
OTHERS = {
    "a short row": with_line("1,2,3"),
    "a long row after a short one": with_line("1,2,3,4,red\n1,2,3,4,red,1,1"),
    "an empty line": with_line(""),
    "a line of empty cells": with_line(', ,"",,,'),
    "the header again": with_line(CLEAN.partition("\n")[0]),
    "a quote after a space": with_line('1,2,3,4, "red",1'),
    "a line break in quotes": with_line('1,2,3,4,"red\ndark",1'),
    "a quote that never ends": with_line('1,2,3,4,"red,1'),
    "a lone carriage return": with_line("1,2,3\r4,red,1,1"),
    "a word that is a gap elsewhere": with_line("none,2,3,4,none,1"),
    "another encoding": with_line("1,2,3,4,@,1").replace("é", "e").encode().replace(b"@", b"\xe9"),
    "a title": "Results\n" + CLEAN,
    "totals": CLEAN + "Total,1,2,3,,4\n",
}


@pytest.fixture
def outcome(tmp_path, monkeypatch):
    """What is read, or the error; and whether the whole text was."""

    def outcome(content, is_large, wanted=CHOSEN, **keywords):
        path, scanned = tmp_path / "table.csv", []
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        monkeypatch.setattr(large, "LARGE", 0 if is_large else 2**40)
        monkeypatch.setattr(large, "BLOCK", 20_000)
        monkeypatch.setattr(Limits, "text", lambda *_: scanned.append(True))
        try:
            table = read_table(
                path, Reading(), lambda names: find_columns(wanted, names), **keywords
            )
        except ValueError as error:
            return str(error), bool(scanned)
        dates = None if table.dates is None else table.dates.to_list()
        return (values(table), table.report, dates), bool(scanned)

    return outcome


@pytest.mark.parametrize("name", PLAIN | OTHERS)
def test_the_columns_are_those_of_the_whole_file(outcome, name):
    content = (PLAIN | OTHERS)[name]
    assert outcome(content, True) == (outcome(content, False)[0], name in OTHERS)


@pytest.mark.parametrize("name", ["day", None])
def test_dates_that_order_the_rows_are_found_though_not_chosen(outcome, name):
    content = FRAME.set_axis(pd.date_range("2020", periods=ROWS, name=name)).to_csv()
    (*_, dates), _ = outcome(content, True, dated=True)
    assert len(dates) == ROWS


def test_a_mistyped_name_is_refused_before_the_file_is_read(outcome):
    message, was_read = outcome(OTHERS["a short row"], True, ["b", "cuont"])
    assert message.endswith("there is no column 'cuont'. Did you mean 'count'?")
    assert not was_read


@pytest.mark.parametrize("write", ["to_parquet", "to_feather"])
def test_some_columns_of_a_typed_file_are_those_of_the_whole(tmp_path, write):
    frame = FRAME.assign(day=pd.date_range("2020", periods=ROWS).astype(str))
    getattr(frame, write)(path := tmp_path / "table")
    reading = Reading(skip_rows=[1, 7])
    whole, some = read_table(path, reading), read_table(path, reading, lambda _: CHOSEN, dated=True)
    assert all(some.columns[name].equals(whole.columns[name]) for name in CHOSEN)
    assert some.report[0] == whole.report[0]
    assert some.dates.equals(whole.columns["day"])
