"""Install deme in .venv, recompile it if its kernels have changed, and run one task.

  python3 scripts/dev.py example [-o DIR]   find the motifs in simulated sequences
  python3 scripts/dev.py test [ARGUMENTS]   run pytest
  python3 scripts/dev.py lint               run ruff and mypy
  python3 scripts/dev.py install [EXTRAS]   only install, with these extras

The command is then .venv/bin/deme. Edits to Python files take effect immediately.
"""

import hashlib
import os
import subprocess
import sys
import tomllib
import venv
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BUILD_VARIABLES = ("CC", "CFLAGS", "LDFLAGS", "DEME_OPENMP")


def run_command(*command: str | Path, **options) -> None:
    """Run a command, and exit with its status if it fails."""
    if status := subprocess.run(command, check=False, **options).returncode:
        sys.exit(status)


def get_executable(environment: Path, name: str = "python") -> Path:
    return environment / ("Scripts" if os.name == "nt" else "bin") / name


def install_packages(environment: Path, *arguments: str | Path, **options) -> None:
    run_command(get_executable(environment), "-m", "pip", "install", "--quiet", *arguments, **options)


def read_pyproject() -> dict:
    return tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))


def install_if_changed(inputs_by_name: dict[str, object], *arguments: str | Path) -> None:
    """Run pip in .venv, unless each named component was last installed from the same inputs."""
    digests = {
        VENV / f"{name}.stamp": hashlib.sha256(repr(inputs).encode()).hexdigest()
        for name, inputs in inputs_by_name.items()
    }
    if all(stamp.exists() and stamp.read_text() == digest for stamp, digest in digests.items()):
        return
    print(f"Installing {', '.join(inputs_by_name)} in {VENV} ...", file=sys.stderr, flush=True)
    for stamp in digests:
        stamp.unlink(missing_ok=True)
    install_packages(VENV, *arguments)
    for stamp, digest in digests.items():
        stamp.write_text(digest)


def install_project(*extras: str) -> Path:
    """Install this checkout and `extras` in .venv, and return the path of its interpreter."""
    if not any(get_executable(VENV).parent.glob("pip*")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    if not any(ROOT.glob("deme/kernels/cpu.*[od]")):  # The .so or .pyd files were deleted.
        (VENV / "deme.stamp").unlink(missing_ok=True)
    sources = [ROOT / "pyproject.toml", ROOT / "setup.py", *sorted(ROOT.glob("src_pyx/*"))]
    build_inputs = [*map(os.environ.get, BUILD_VARIABLES), *((path, path.read_bytes()) for path in sources)]
    project = read_pyproject()["project"]
    groups = {"dependencies": project["dependencies"]}
    groups |= {extra: project["optional-dependencies"][extra] for extra in extras}
    # The two installs write disjoint files, so the kernels compile while the dependencies download.
    with ThreadPoolExecutor() as executor:
        build = executor.submit(install_if_changed, {"deme": build_inputs}, "--no-deps", "--editable", ROOT)
        install_if_changed(groups, *chain.from_iterable(groups.values()))
        build.result()
    # With PYTHONDONTWRITEBYTECODE set, every start would otherwise compile the package again.
    run_command(get_executable(VENV), "-m", "compileall", "-q", ROOT / "deme")
    return get_executable(VENV)


def run_example(*arguments: str) -> None:
    run_command(install_project(), "-m", "deme", "example", *arguments)


def run_tests(*arguments: str) -> None:
    run_command(install_project("test"), "-m", "pytest", *arguments, cwd=ROOT)


def run_linters() -> None:
    python = install_project("lint")
    checks = [["ruff", "check", "--output-format", "concise"], ["ruff", "format", "--check"], ["mypy"]]
    statuses = [subprocess.run([python, "-m", *check], cwd=ROOT).returncode for check in checks]
    sys.exit(any(statuses))


TASKS = {"example": run_example, "test": run_tests, "lint": run_linters, "install": install_project}

if __name__ == "__main__":
    if sys.version_info < (3, 15):  # noqa: UP036
        sys.exit("deme requires Python 3.15 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    TASKS[sys.argv[1]](*sys.argv[2:])
