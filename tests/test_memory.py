"""Short of memory, a call raises `MemoryError`, and a later one gives the usual answer."""

import inspect
import json
import os
import platform
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

import regomi

pytest.importorskip("resource")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /proc")

import starved  # noqa: E402


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    """The counting allocator, as a library to preload."""
    if platform.libc_ver()[0] != "glibc" or not shutil.which("cc"):
        return ""
    library = tmp_path_factory.mktemp("counting") / "counting.so"
    source = Path(__file__).with_name("counting.c")
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", library, source], check=True)
    return str(library)


@cache
def outcomes(limit, preloaded, *names):
    # Else glibc serves a small call from memory that the imports have freed.
    environment = os.environ | {"MALLOC_MMAP_THRESHOLD_": "65536", "LD_PRELOAD": preloaded}
    command = [sys.executable, starved.__file__, limit, "1.5", *names]
    lines = subprocess.check_output(command, text=True, env=environment).splitlines()
    return {outcome["name"]: outcome for outcome in map(json.loads, lines)}


def counts(name, counter):
    if not counter:
        pytest.skip("needs glibc and a C compiler")
    return outcomes("RLIMIT_DATA", counter)[name]


@pytest.mark.parametrize("name", starved.CALLS)
def test_every_job_of_a_call_stays_within_its_bound(counter, name):
    peak, bound = counts(name, counter)["nearest"]
    assert 0 < peak <= bound


ORDINARY = ["mutual_info", "mutual_info, a wide set", "entropy", "associations", "graphs.mst"]


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_call_runs_in_a_few_times_its_peak(counter, name):
    outcome = counts(name, counter)
    assert outcome["room"] < 5 * outcome["greatest"] + 15e6


# All calls share the check for room, so a few of them serve for the second kind of cap.
CAPS = [("RLIMIT_DATA", name) for name in starved.CALLS] + [
    ("RLIMIT_AS", name) for name in ORDINARY
]


@pytest.mark.parametrize(("limit", "name"), CAPS)
def test_a_call_under_a_cap_raises_and_recovers(counter, limit, name):
    is_all = limit == "RLIMIT_DATA"
    outcome = (outcomes(limit, counter) if is_all else outcomes(limit, "", *ORDINARY))[name]
    assert outcome["status"] == 0
    # A report needs about as much in NumPy as in the core, so either may run short.
    cause = ("not enough memory", *["Unable to allocate"] * (name == "report"))
    assert any(error.startswith(cause) for error in outcome["errors"])
    assert outcome["same"]


def test_every_public_function_is_run_under_a_cap():
    """The plots only draw what these compute."""
    public = {
        f"{module.__name__}.{name}".removeprefix("regomi.")
        for module in (regomi, regomi.series, regomi.graphs, regomi.images, regomi.sklearn)
        for name in module.__all__
        if inspect.isfunction(value := getattr(module, name)) or hasattr(value, "fit")
    }
    assert public <= set(starved.CALLS)
