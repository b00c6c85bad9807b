"""The compiled kernels of src_pyx/. They are private, and their Python callers validate the arguments."""

import os
from functools import cache
from importlib import import_module
from types import ModuleType

from deme.exceptions import DemeError

# Idle OpenMP threads spin by default, which on a busy machine makes two threads ten times slower than one.
# The runtime reads its policy once, when `cpu` initializes it, so the environment is restored afterwards.
_is_policy_unset = "OMP_WAIT_POLICY" not in os.environ
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
try:
    from deme.kernels import cpu
finally:
    if _is_policy_unset:
        del os.environ["OMP_WAIT_POLICY"]


def list_instruction_sets() -> list[str]:
    """Return the names of the kernel builds that this CPU can run, the fastest last."""
    return ["baseline", "avx2"] if cpu.has_avx2() else ["baseline"]


def load_vector_kernel(name: str) -> ModuleType:
    """Import the fastest build of the kernel `name`, or the build that DEME_SIMD selects."""
    return _import_build(name, os.environ.get("DEME_SIMD"))


@cache
def _import_build(name: str, instruction_set: str | None) -> ModuleType:
    supported = list_instruction_sets()
    selected = instruction_set or supported[-1]
    if selected not in supported:
        raise DemeError(f"DEME_SIMD is {selected!r}, but this CPU supports only {' and '.join(supported)}")
    return import_module(f"deme.kernels.{name}_{selected}")
