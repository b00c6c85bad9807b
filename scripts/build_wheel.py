"""Build the sdist, and from it a repaired abi3 wheel for this Linux platform, into wheels/.

Usage: python3 scripts/build_wheel.py
"""

import os
import shutil
import sys
import tempfile
import venv
from pathlib import Path
from zipfile import ZipFile

from dev import ROOT, get_executable, install_packages, run_command

TOOLS = ("abi3audit", "auditwheel", "build", "patchelf")


def list_package_files():
    """Return the paths of the code, stubs, templates and data of the checkout."""
    files = (file for file in ROOT.glob("deme/**/[!.]*") if file.is_file())
    return {file.relative_to(ROOT).as_posix() for file in files if file.suffix not in (".pyc", ".so")}


with tempfile.TemporaryDirectory() as directory:
    tools, built, repaired = (Path(directory, name) for name in ("tools", "built", "repaired"))
    venv.create(tools, with_pip=True, symlinks=True)
    install_packages(tools, *TOOLS)
    os.environ["PATH"] = f"{get_executable(tools).parent}{os.pathsep}{os.environ['PATH']}"

    run_command("pyproject-build", "--quiet", "--outdir", built, ROOT, env={"DEME_OPENMP": "1", **os.environ})
    run_command("auditwheel", "repair", "--wheel-dir", repaired, *built.glob("*.whl"))
    [wheel] = repaired.glob("*.whl")
    run_command("abi3audit", "--strict", "--summary", wheel)
    if missing := list_package_files() - set(ZipFile(wheel).namelist()):
        sys.exit(f"The wheel lacks {', '.join(sorted(missing))}: see package-data in pyproject.toml.")
    for file in [*built.glob("*.tar.gz"), wheel]:
        print(shutil.copy(file, ROOT / "wheels"))
