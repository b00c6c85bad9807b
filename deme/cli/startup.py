"""Imports of NumPy and click without the modules that they load but a command does not use.

This saves a fifth of the instructions that these imports execute.
"""

import sys
from collections.abc import Sequence
from importlib import import_module

# NumPy's docstrings for its C functions, and its type aliases.
DEFERRED_NUMPY_MODULES = ("numpy._core._add_newdocs", "numpy._typing")


def preload_modules(*names: str) -> None:
    """Import modules, making their imports of the standard library and `DEFERRED_NUMPY_MODULES` lazy."""
    previous_mode, previous_filter = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(_is_deferred)
    sys.set_lazy_imports("all")
    try:
        for name in names:
            import_module(name)
    finally:
        sys.set_lazy_imports(previous_mode)
        sys.set_lazy_imports_filter(previous_filter)


def _is_deferred(importer: str | None, name: str, from_list: Sequence[str] | None) -> bool:
    target = f"{name}.{from_list[0]}" if from_list else name
    return name.partition(".")[0] in sys.stdlib_module_names or target.startswith(DEFERRED_NUMPY_MODULES)
