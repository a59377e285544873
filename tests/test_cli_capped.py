"""Under a cap on memory, the command ends with an answer, or with one line and status 1."""

import json
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the caps")

# The room is counted from what Python and NumPy hold, which grows with the number of cores.
CAPPED = """
import os, re, resource, signal, sys, time
import regomi.__main__ as command
kind, room = sys.argv.pop(1), int(sys.argv.pop(1))
field = {"DATA": "VmData", "AS": "VmSize"}[kind]
held = int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
resource.setrlimit(getattr(resource, "RLIMIT_" + kind), (held + (room << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
"""
AMPLE = 2**20
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def capped(kind, room, *arguments, instead=None):
    change = f"command._run = lambda _: {instead}\n" if instead else ""
    return [sys.executable, "-c", f"{CAPPED}{change}command.main()", kind, str(room), *arguments]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("capped")
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50_000, 3))).add_prefix("x")
    frame.to_parquet(folder / "parquet")
    frame.to_csv(folder / "csv", index=False)
    return folder


@pytest.mark.parametrize(
    ("form", "kind", "rooms"),
    [("parquet", "DATA", [20, 100, 250, AMPLE]), ("csv", "AS", [100, 400, 900, AMPLE])],
)
def test_an_answer_or_one_line(folder, form, kind, rooms):
    statuses = []
    for room in rooms:
        command = capped(kind, room, "pairs", folder / form, "-q", "--format=json", "--workers=1")
        done = subprocess.run(command, timeout=120, **PIPES)
        statuses.append(done.returncode)
        if done.returncode:
            [line] = done.stderr.splitlines()
            assert done.returncode == 1 and "memory" in line
        else:
            assert len(json.loads(done.stdout)) == 3
    assert (statuses[0], statuses[-1]) == (1, 0)


@pytest.mark.parametrize(
    "failure",
    [
        "os.abort()",
        "os.kill(os.getpid(), signal.SIGSEGV)",
        "(os.write(2, b'memory allocation of 8 bytes failed'), time.sleep(600))",
        "__import__('threading').Event().wait()",
        "__import__('a_library_that_does_not_load')",
    ],
)
def test_each_way_for_a_library_to_fail(failure):
    done = subprocess.run(capped("DATA", AMPLE, instead=failure), timeout=120, **PIPES)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and "MB on memory" in line


@pytest.mark.parametrize("arguments", [["pairs", "-"], ["pairs", "absent"], ["pairs", "--oops"]])
def test_an_ample_cap_changes_nothing(arguments):
    table = "a,b\n" + "".join(f"{n},{n * n % 7}\n" for n in range(30))
    commands = capped("DATA", AMPLE, *arguments), [sys.executable, "-m", "regomi", *arguments]
    under, free = (subprocess.run(command, input=table, **PIPES) for command in commands)
    assert (under.returncode, under.stdout, under.stderr) == (
        free.returncode,
        free.stdout,
        free.stderr,
    )


def test_a_slow_input_is_waited_for():
    change = "(setattr(sys.modules['regomi.cli._capped'], '_LOOKS', 3), command.main())"
    command = capped("DATA", AMPLE, instead="print(input(), flush=True)")
    command[2] = command[2].replace("command.main()", change)
    with subprocess.Popen(command, stdin=subprocess.PIPE, **PIPES) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(2)
        assert process.communicate("late\n") == ("late\n", "")


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_signal_ends_both_processes(sent, status):
    waits = "command.one_line_errors()(lambda: (print(flush=True), time.sleep(600)))()"
    with subprocess.Popen(capped("DATA", AMPLE, instead=waits), **PIPES) as process:
        process.stdout.readline()
        process.send_signal(sent)
        assert process.communicate(timeout=120) == ("", "")  # The child holds the pipes too.
    assert process.returncode == status
