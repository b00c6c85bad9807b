import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from deme.kernels import list_instruction_sets

# Commands under test must buffer their output as they do for users.
os.environ.pop("PYTHONUNBUFFERED", None)
# A background job ignores SIGINT, nohup ignores SIGHUP, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if sys.platform != "win32":
    signal.signal(signal.SIGHUP, signal.SIG_DFL)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
# Select with --hypothesis-profile long.
settings.register_profile("long", derandomize=False, deadline=None, max_examples=2000, print_blob=True)


def pytest_configure(config):
    settings.load_profile(config.getoption("hypothesis_profile") or "seeded")


@pytest.fixture(scope="session")
def data():
    """The directory of real data sets, which is not part of the repository."""
    if not os.environ.get("DEME_DATA"):
        pytest.skip("DEME_DATA is not set to the directory of real data sets")
    return Path(os.environ["DEME_DATA"]).resolve()


@pytest.fixture(params=list_instruction_sets())
def instruction_set(request, monkeypatch):
    monkeypatch.setenv("DEME_SIMD", request.param)
    return request.param


@pytest.fixture(scope="session")
def run_deme():
    """A function that runs the command in a subprocess, and returns the `CompletedProcess`."""

    def run_command(*arguments, **options):
        command = [sys.executable, "-m", "deme", *map(str, arguments)]
        return subprocess.run(command, **{"capture_output": True, "text": True, "check": False, **options})

    return run_command
