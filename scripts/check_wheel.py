"""Install a wheel in a new environment outside the checkout, with no compiler, and run the example."""

import argparse
import os
import tempfile
import venv
from pathlib import Path

from dev import ROOT, get_executable, install_packages, run_command

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("wheel", type=lambda text: Path(text).resolve())
parser.add_argument("--tests", action="store_true", help="also run the test suite against the wheel")
arguments = parser.parse_args()

with tempfile.TemporaryDirectory() as directory:
    environment = Path(directory, "venv")
    venv.create(environment, with_pip=True, symlinks=os.name != "nt")
    isolation = {"cwd": directory, "env": os.environ | {"PATH": str(get_executable(environment).parent)}}
    install_packages(environment, "--only-binary", ":all:", arguments.wheel, **isolation)
    run_command(get_executable(environment, "deme"), "example", **isolation)
    if arguments.tests:
        install_packages(environment, f"{arguments.wheel}[test]")
        # `pythonpath` would otherwise put the checkout's package before the installed one.
        Path(directory, "tests").symlink_to(ROOT / "tests")
        pytest = get_executable(environment, "pytest")
        run_command(pytest, "--override-ini", f"pythonpath={directory}", ROOT / "tests", cwd=directory)
