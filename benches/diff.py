"""Times the same calls on two commits, and lists those that moved by over a tenth.

python benches/diff.py OLD [NEW]

Each commit is built and installed in a folder of its own under target/, which later runs reuse. The
two take turns at each call, on one thread, and the least of three processor times counts. The calls
are those of this checkout's `speed.corners`, on 20,000 rows.
"""

import os
import subprocess
import sys
from pathlib import Path

from common import print_table

ROOT = Path(__file__).parent.parent
ROUNDS, MOVED = 3, 1.1
_TIMER = """
import sys
from speed.corners import CALLS, correlated
print(CALLS[sys.argv[1]](correlated(20_000, 20)) if sys.argv[1:] else "\\n".join(CALLS))
"""


def installed(commit: str) -> Path:
    found = ["git", "rev-parse", "--verify", "--end-of-options", f"{commit}^{{commit}}"]
    full = subprocess.check_output(found, cwd=ROOT, text=True).strip()
    folder = ROOT / "target" / "bench-diff" / full
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder]
        shared = {"CARGO_TARGET_DIR": str(folder.parent / "build")}
        subprocess.run([*pip, f"git+{ROOT.as_uri()}@{full}"], check=True, env=os.environ | shared)
    return folder


def output(folder: Path, *call: str) -> str:
    paths = os.pathsep.join(map(str, [folder, ROOT / "benches", ROOT / "tests"]))
    command = [sys.executable, "-c", _TIMER, *call]
    return subprocess.check_output(command, text=True, env=os.environ | {"PYTHONPATH": paths})


def main(old: str, new: str = "HEAD") -> None:
    folders, rows = [installed(old), installed(new)], []
    calls = output(folders[1]).splitlines()
    for call in calls:
        rounds = [[float(output(folder, call)) for folder in folders] for _ in range(ROUNDS)]
        before, after = map(min, zip(*rounds, strict=True))
        if not 1 / MOVED < after / before < MOVED:
            rows.append(
                [call, f"{before * 1e3:,.1f}", f"{after * 1e3:,.1f}", f"{after / before:.2f}"]
            )
    title = f"{len(rows)} of {len(calls)} calls moved"
    print_table(title, ["call", f"{old}, ms", f"{new}, ms", "ratio"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:]) if 2 <= len(sys.argv) <= 3 else sys.exit(__doc__)
