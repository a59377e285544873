import os
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from regomi.__main__ import main

# REGOMI_EXAMPLES=100 runs each property on 100 times the examples.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60 * int(os.environ.get("REGOMI_EXAMPLES", "1")),
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs the `regomi` command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as exit:
            status = exit.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
