"""Under a cap on memory, runs the command in a child process, and reports how that ended.

Short of memory, polars, Arrow and OpenBLAS abort, or hang in a panic, and no handler in their
process gets to run. So the parent reads what they write to standard error. Arrow can also wait in
silence for a thread that never started, so the parent looks at the child's threads too.
"""

import ctypes
import os
import re
import select
import signal
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from regomi.cli._errors import note

# Rust hangs if it has no memory for a backtrace, and polars' allocator retries a thread for ever.
_ENVIRONMENT = {"RUST_BACKTRACE": "0", "_RJEM_MALLOC_CONF": "background_thread:false"}
_FATAL = re.compile(rb"memory allocation of|panicked at|bad_alloc|terminate called|OpenBLAS")
_PR_SET_PDEATHSIG = 1
# A child is stuck if all its threads wait for each other at so many looks, so many seconds apart.
_LOOKS, _PAUSE = 30, 0.1


def memory_cap() -> int | None:
    """The lower of `ulimit -d` and `ulimit -v`, in bytes. Only Linux holds a process to them."""
    if sys.platform != "linux":
        return None
    import resource

    caps = {resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_DATA, resource.RLIMIT_AS)}
    return min(caps - {resource.RLIM_INFINITY}, default=None)


def run_watched(command: Callable[[], None], cap: int) -> NoReturn:
    """Exits as `command` does, or else with one line and status 1."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        os.close(reader)
        _run(command, writer)
    os.close(writer)
    signal.signal(signal.SIGINT, lambda *_: os.kill(child, signal.SIGINT))
    said, has_ended = _watch(child, reader)
    if not has_ended:
        os.kill(child, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status in (0, 1, 2, 130, 141) and has_ended:
        raise SystemExit(status)
    if sys.stderr.isatty():  # The progress bar may be left standing, with the cursor hidden.
        sys.stderr.write("\r\x1b[K\x1b[?25h")
    lines = said.decode(errors="replace").splitlines()
    cause = next(
        (x[:200] for x in lines if x and not x.startswith("thread '")), "it got no further"
    )
    note(f"regomi: stopped, most likely by the cap of {cap >> 20:,} MB on memory: {cause}")
    raise SystemExit(1)


def _watch(child: int, reader: int) -> tuple[bytes, bool]:
    """The last that the child's libraries wrote, and whether it ended by itself."""
    said, stuck = b"", 0
    while stuck < _LOOKS and not _FATAL.search(said):
        if not select.select([reader], [], [], _PAUSE)[0]:
            stuck = stuck + 1 if _is_stuck(child) else 0
        elif more := os.read(reader, 2**16):
            said = said[-(2**16) :] + more
        else:
            return said, True
    return said, False


def _is_stuck(child: int) -> bool:
    """A thread that computes, or waits for a file, a pipe or a terminal, is in another state."""
    try:
        waits = [path.read_text() for path in Path(f"/proc/{child}/task").glob("*/wchan")]
    except OSError:  # A thread has just ended.
        return False
    return bool(waits) and all("futex" in wait or "ep_poll" in wait for wait in waits)


def _run(command: Callable[[], None], writer: int) -> NoReturn:
    """Python's standard error stays the user's. What libraries write there goes to `writer`."""
    status = os.EX_SOFTWARE
    try:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        signal.signal(signal.SIGINT, _interrupt_once)
        sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
        os.dup2(writer, 2)
        os.environ.update(_ENVIRONMENT)
        warnings.filterwarnings("error", "Polars binary is missing")
        command()
        status = 0
    except SystemExit as end:
        status = int(end.code or 0)
    except BaseException as error:  # such as a library that could not be loaded, or start a thread
        os.write(writer, repr(error).encode())
    finally:
        # Exit handlers would wait for threads that may never have started.
        os._exit(status)


def _interrupt_once(*_: object) -> None:
    """Ctrl-C comes twice: from the terminal, and from the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt
