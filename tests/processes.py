"""Helpers for tests that start subprocesses."""

import subprocess
import sys
import time

import pytest

DEME_COMMAND = [sys.executable, "-m", "deme"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
requires_linux = pytest.mark.skipif(
    sys.platform != "linux", reason="needs Linux's limits, devices and signals"
)


def run_python(script, *arguments, **options):
    """Run a script that must succeed, and return its stdout."""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    process = subprocess.run(command, **PIPES, timeout=120, check=False, **options)
    assert process.returncode == 0, process.stderr
    return process.stdout


def wait_until(predicate, timeout=60):
    """Poll `predicate`, and return its first true value."""
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        assert time.monotonic() < deadline, f"condition not met within {timeout} s"
        time.sleep(0.02)
    return value
