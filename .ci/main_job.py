"""Runs an installed `regomi pairs` on a table whose answer is known."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np

x, noise, idle = np.random.default_rng(0).standard_normal((3, 5_000))
rows = "\n".join(f"{a},{a + b},{c}" for a, b, c in zip(x, noise, idle, strict=True))
command = [Path(sysconfig.get_path("scripts")) / "regomi", "pairs", "-", "--format", "json"]
output = subprocess.check_output(command, input=f"x,y,idle\n{rows}\n", text=True)
strongest, *others = json.loads(output)
assert {strongest["x"], strongest["y"]} == {"x", "y"}, output
assert abs(strongest["info"] - np.log(2) / 2) < 0.04, output
assert len(others) == 2 and all(pair["score"] < 0.2 for pair in others), output
print(f"regomi pairs works on Python {sys.version.split()[0]} with NumPy {np.__version__}")
