"""Run the tests under AddressSanitizer and UBSan. It needs GCC on Linux.

Usage: python3 scripts/sanitize.py [PYTEST ARGUMENTS]

The build is made in a temporary copy, so the checkout's kernels are not modified.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from dev import ROOT, VENV, install_packages, install_project, read_pyproject, run_command

SANITIZERS = "-fsanitize=address,undefined,float-cast-overflow"
# Python's own -fwrapv would hide signed overflow.
FLAGS = f"{SANITIZERS} -fno-sanitize-recover=all -fno-wrapv -fno-omit-frame-pointer -O1 -g"


def locate_runtime(name):
    return subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()


python = install_project("test")
install_packages(VENV, *read_pyproject()["build-system"]["requires"])
with tempfile.TemporaryDirectory() as directory:
    copy = Path(directory, "deme")
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns("*.so", ".git", ".venv", "build", "wheels"))
    build = {"CC": "gcc", "CFLAGS": FLAGS, "LDFLAGS": SANITIZERS, "DEME_OPENMP": "1"}
    run_command(python, "setup.py", "--quiet", "build_ext", "--inplace", cwd=copy, env=os.environ | build)

    sanitizer_environment = {
        # The sanitizer must load first, and find the C++ runtime that NumPy and matplotlib throw with.
        "LD_PRELOAD": f"{locate_runtime('libasan.so')} {locate_runtime('libstdc++.so')}",
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:abort_on_error=1",
        "UBSAN_OPTIONS": "print_stacktrace=1:abort_on_error=1",
        "PYTHONMALLOC": "malloc",
        "PYTHONPATH": str(copy),
    }
    arguments = sys.argv[1:] or [
        "--ignore=tests/test_docs.py",
        "--ignore=tests/batches",
        "--ignore=tests/report",
    ]
    # A sanitizer error aborts the process, so pytest must not capture file descriptors.
    run_command(
        python, "-m", "pytest", "--capture=sys", *arguments, cwd=copy, env=os.environ | sanitizer_environment
    )
