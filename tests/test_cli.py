"""The table commands, as a user runs them."""

import csv
import io
import json
import os
import pty
import shlex
import subprocess
import sys
from contextlib import suppress
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from packaging.requirements import Requirement
from rich.cells import cell_len

import regomi
from cases.real import penguins_file
from regomi.cli._formats import write_table
from regomi.cli._output import output_file

PENGUINS = penguins_file()
COMMAND = [sys.executable, "-m", "regomi"]


@pytest.fixture(scope="module")
def penguins():
    return pd.read_csv(PENGUINS)


def test_pairs_gives_the_librarys_numbers_highest_first(run, penguins):
    rows = json.loads(run("pairs", PENGUINS, "--format", "json").out)
    assert {(row["x"], row["y"]) for row in rows} == set(combinations(penguins.columns, 2))
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)
    for row in rows:
        x, y = penguins[row["x"]], penguins[row["y"]]
        assert row["info"] == regomi.mutual_info(x, y)
        assert row["score"] == regomi.mutual_info(x, y, normalize=True)
        assert row["n"] == (x.notna() & y.notna()).sum()
    from_csv = csv.DictReader(io.StringIO(run("pairs", PENGUINS, "--format", "csv").out))
    texts = [{key: "" if v is None else str(v) for key, v in row.items()} for row in rows]
    assert list(from_csv) == texts


def test_the_table_is_short_and_says_how_the_file_was_read(run):
    result = run("pairs", PENGUINS)
    lines = result.out.splitlines()
    assert lines[0].split()[:3] == ["x", "y", "score"]
    assert "species" in lines[2]
    assert "The top 20 of 28" in result.out
    assert "labels: species (3 distinct), island (3 distinct), sex (2 distinct, 11" in result.err
    assert "Measuring" not in result.err
    assert run("pairs", PENGUINS, "--quiet").err == ""


def test_pairs_tests_each_pair_and_marks_noise(run, penguins):
    tested = regomi.pairwise_test(penguins)
    rows = json.loads(run("pairs", PENGUINS, "--format", "json").out)
    for row in rows:
        assert row["pvalue"] == tested.pvalue.loc[row["x"], row["y"]]
        assert row["adjusted"] == tested.adjusted.loc[row["x"], row["y"]]
    lines = [line.split() for line in run("pairs", PENGUINS, "--top", 28).out.splitlines()[2:30]]
    ends = {(x, y): rest[3:] for x, y, *rest in lines}
    assert ends["species", "island"] == ["<0.001", "by", "label"]
    assert ends["species", "sex"][1] == ends["sex", "year"][1] == "noise?"
    assert "can't be told from noise" in run("info", PENGUINS, "sex", "year").out


def test_a_table_fits_its_terminal():
    rows = pl.DataFrame({"x": ["a" * 70 + "1", "値" * 50], "y": ["b" * 90, "c"], "n": [1, 2_000]})
    write_table(rows, [], stream := io.StringIO(), 80)
    lines = stream.getvalue().splitlines()
    assert {cell_len(line) for line in lines} == {80}
    assert lines[2].split()[0].endswith("a1")


def test_entropy_of_dates_is_in_days(run):
    hours = np.random.default_rng(0).uniform(0, 24 * 100, 5_000)
    stamps = pd.Timestamp("2026-01-01") + pd.to_timedelta(hours, "h")
    pd.DataFrame({"stamp": stamps, "day": stamps.date}).to_csv("t.csv", index=False)
    rows = json.loads(run("entropy", "t.csv", "--format", "json").out)
    assert [row["entropy"] for row in rows] == pytest.approx([np.log(100)] * 2, abs=0.03)


def test_rank_with_options(run, penguins):
    options = ["--exclude", "year,island", "--top", 3, "--base", 2, "--k", 5, "--seed", 4]
    result = run("rank", PENGUINS, "--target", "sex", "--format", "json", "--no-clip", *options)
    table = penguins.drop(columns=["year", "island", "sex"])
    keywords = {"base": 2, "k": 5, "rng": 4, "clip": False}
    best = regomi.scores(table, penguins["sex"], normalize=True, **keywords).nlargest(3).index
    expected = regomi.scores(table, penguins["sex"], **keywords)[best]
    assert [(row["x"], row["info"]) for row in json.loads(result.out)] == list(expected.items())


def test_info_of_a_group_given_a_column(run, penguins):
    group = ["bill_length_mm", "bill_depth_mm"]
    result = run("info", PENGUINS, ",".join(group), "sex", "--given", "species", "--format=json")
    [row] = json.loads(result.out)
    expected = regomi.mutual_info(penguins[group], penguins["sex"], given=penguins["species"])
    assert (row["info"], row["n"]) == (expected, 333)


def test_entropy_of_each_column_and_of_all(run):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(8_000, 2)), columns=["a", "b"])
    frame.assign(suit=list("wxyz") * 2_000, fixed=1).to_csv("t.csv", index=False)
    normal = np.log2(2 * np.pi * np.e) / 2
    result = run("entropy", "t.csv", "--base", 2, "--format", "json")
    found = {row["column"]: row["entropy"] for row in json.loads(result.out)}
    expected = {"suit": 2, "a": normal, "b": normal, "fixed": None}
    assert found == pytest.approx(expected, abs=0.05)
    assert "no estimate" in result.err
    run("entropy", "t.csv", "--base", 2, "--joint", "--columns", "a", "b", "-o", "out.csv")
    assert pd.read_csv("out.csv")["entropy"].tolist() == pytest.approx([2 * normal], abs=0.07)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pairs", "absent.csv"], "absent.csv: No such file"),
        (["pairs", os.devnull], "empty"),
        (["pairs", "."], "directory"),
        (["rank", PENGUINS, "--target", "Body_mas"], "Did you mean 'body_mass_g'"),
        (["pairs", PENGUINS, "--nominal", "yaer"], "Did you mean 'year'"),
        (["rank", PENGUINS], "--target"),
        (["pairs", PENGUINS, "--columns", "sex"], "too few columns"),
        (["pairs", PENGUINS, "--top", "0"], "--top"),
        (["pairs", PENGUINS, "--header-row", 10**40], "--header-row"),
        (["pairs", PENGUINS, "--skip-rows", 0], "--skip-rows"),
        (["pairs", PENGUINS, "--alpha", "0"], "alpha"),
        (["pairs", PENGUINS, "--graph", "tree"], "knn"),
        (["pairs", PENGUINS, "--output", "nowhere/out.csv"], "no folder"),
        (["pairs", PENGUINS, "--output", "out.xlsx"], "--format"),
        (["pairs", PENGUINS, "--plot", "out.doc"], ".png"),
    ],
)
def test_a_mistake_gets_one_line(run, arguments, message):
    result = run(*arguments)
    assert result.status != 0
    assert result.out == ""
    [line] = result.err.splitlines()
    assert message in line


def test_a_column_that_is_left_out_is_not_judged(run, penguins):
    penguins.assign(note=[*range(343), "oops"]).to_csv("t.csv", index=False)
    assert "row 345, column 'note': 'oops'" in run("pairs", "t.csv").err
    assert run("pairs", "t.csv", "--exclude", "note").out == run("pairs", PENGUINS).out


def test_names_stay_text(run):
    names = ["=1+1", "[bold]x[/]", r"$\nonsense{$", "\x1b[2Jy", "a;@b", "^z.*$", "*"]
    pd.DataFrame(np.random.default_rng(0).random((30, 7)), columns=names).to_csv(
        "t.csv", index=False
    )
    result = run("pairs", "t.csv", "--top", 30, "--plot", "t.png")
    assert result.status == 0
    assert "[bold]x[/]" in result.out
    assert "\x1b" not in result.out + result.err
    written = pd.read_csv(io.StringIO(run("pairs", "t.csv", "--format", "csv").out))
    assert {"'=1+1", "a;'@b"} <= {*written["x"], *written["y"]}
    rows = json.loads(run("pairs", "t.csv", "--format", "json").out)
    assert {row[key] for row in rows for key in "xy"} == set(names)


@pytest.mark.parametrize("writer", ["to_csv", "to_parquet"])
@pytest.mark.parametrize(
    "command", ["pairs t", "entropy t", "network t", "rank t --target ^a$", "compare t t"]
)
def test_names_like_patterns_give_the_numbers_of_plain_ones(run, writer, command):
    rng = np.random.default_rng(0)
    steps = rng.normal(size=101)
    columns = {"^a$": steps[1:], "^b.*$": steps[:-1], "^t$": pd.date_range("2026", periods=100)}
    found = []
    for mark in "^", "_":
        frame = pd.DataFrame(columns).rename(columns=lambda name, m=mark: name.replace("^", m))
        getattr(frame, writer)("t", index=False)
        found.append(run(*command.replace("^", mark).split(), "--format=json").out)
    assert "^a$" in found[0]
    assert found[0].replace("^", "_") == found[1]


@pytest.mark.parametrize(
    "command", [["rank", PENGUINS, "--target", "sex"], ["info", PENGUINS, "sex", "body_mass_g"]]
)
def test_plots(run, tmp_path, command):
    assert run(*command, "--plot", "out.svg").status == 0
    assert "body_mass_g" in (tmp_path / "out.svg").read_text()


def test_output_never_replaces_the_input(run, tmp_path):
    source = tmp_path / "in.csv"
    source.write_bytes(PENGUINS.read_bytes())
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for name in ("in.csv", "soft.csv", "hard.csv"):
        assert "is an input" in run("pairs", source, "--output", name).err
    with source.open() as stdin:
        piped = subprocess.run([*COMMAND, "pairs", "-o", source], stdin=stdin, capture_output=True)
    assert b"is an input" in piped.stderr
    assert source.read_bytes() == PENGUINS.read_bytes()


def test_an_interrupted_output_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), output_file(path, inputs=[]) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]


def test_an_output_gets_the_usual_permissions_or_keeps_its_own(run, tmp_path):
    (usual := tmp_path / "usual").touch()
    run("pairs", PENGUINS, "-o", output := tmp_path / "out.csv")
    assert output.stat().st_mode == usual.stat().st_mode
    with output_file(output, inputs=[]) as scratch:
        assert scratch.parent == tmp_path  # a private folder would hand down its own on Windows
    output.chmod(0o640)
    run("pairs", PENGUINS, "-o", output)
    assert output.stat().st_mode & 0o777 == 0o640


def test_redirected_output_is_utf_8_whatever_the_code_page(penguins):
    content = penguins.rename(columns={"sex": "性別"}).to_csv(index=False).encode()
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*COMMAND, "pairs"], input=content, capture_output=True, env=environment)
    assert "性別" in done.stdout.decode() and "性別" in done.stderr.decode()


def test_standard_input_and_progress_at_a_terminal(run):
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [*COMMAND, "pairs", "-"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        os.close(terminal)
        process.stdin.write(PENGUINS.read_bytes())
        process.stdin.close()
        shown = b""
        # Linux reports the end of a terminal's output as an error.
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
        os.close(screen)
        assert process.stdout.read().decode() == run("pairs", PENGUINS).out
    assert b"Measuring pairs" in shown


@pytest.mark.parametrize("command", [[], ["pairs"], ["rank"], ["info"], ["entropy"]])
def test_help_has_examples(run, command):
    assert "penguins.csv" in run(*command, "--help").out


def test_a_missing_extra_gets_one_line():
    code = "import sys; sys.modules['cyclopts'] = None; import regomi.__main__ as m; m.main()"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    [line] = result.stderr.splitlines()
    wanted = shlex.split(line.partition("pip install")[2])
    assert {"cyclopts", "polars"} <= {Requirement(each).name for each in wanted}
    assert not {"regomi", "matplotlib"} & {Requirement(each).name for each in wanted}
