"""Imports, including lazy ones, follow the layers in docs/architecture.md and form no cycle."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[1]
LAYER_ROWS = re.findall(r"(?m)^\| (\d+) \|(.*?)\|", (ROOT / "docs/architecture.md").read_text())
LAYERS = {
    component: int(layer) for layer, cell in LAYER_ROWS for component in re.findall(r"`([\w.]+)`", cell)
}
# deme/__init__.py and deme/__main__.py only re-export, and belong to no layer.
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_bytes()
    )
    for pattern in ("*.py", "*.pyi")
    for path in (ROOT / "deme").rglob(pattern)
    if path not in (ROOT / "deme/__init__.py", ROOT / "deme/__main__.py")
}


class Import(NamedTuple):
    module: str
    target: str


def find_imports(module, tree):
    """Yield every import in `tree`, at any depth."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (Import(module, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                if name != "deme.__version__":
                    yield Import(module, name if name in MODULES else node.module)


def get_component(module):
    """Return the module's name if the table lists it separately, and otherwise its subpackage's name."""
    name = module.removeprefix("deme.")
    return name if name in LAYERS else name.partition(".")[0]


IMPORTS = {*find_imports(module, tree) for module, tree in MODULES.items()}
INTERNAL_IMPORTS = {entry for entry in IMPORTS if entry.target.startswith("deme.")}


def test_layer_table_lists_every_component():
    assert set(LAYERS) == set(map(get_component, MODULES))


def test_every_internal_import_names_a_module():
    """A lazy import of a deleted module would otherwise fail only at its first use."""
    assert {entry for entry in INTERNAL_IMPORTS if entry.target not in MODULES} == set()


def test_no_module_imports_from_a_higher_layer():
    upward = {
        (module, target)
        for module, target in INTERNAL_IMPORTS
        if LAYERS[get_component(target)] > LAYERS[get_component(module)]
    }
    assert upward == set()


def test_no_module_imports_the_package_root():
    assert {entry for entry in IMPORTS if entry.target == "deme"} == set()


@pytest.mark.parametrize("get_node", [str, get_component], ids=["modules", "components"])
def test_imports_form_no_cycle(get_node):
    graph = TopologicalSorter()
    for module, target in INTERNAL_IMPORTS:
        if get_node(module) != get_node(target):
            graph.add(get_node(module), get_node(target))
    assert list(graph.static_order())  # Raises CycleError, which names the cycle.


def test_no_function_contains_an_import():
    """Deferred imports are `lazy import` statements at module level."""
    nested = {
        *find_imports(module, node)
        for module, tree in MODULES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef)
    }
    assert nested == set()


def test_only_cli_imports_click():
    assert {get_component(module) for module, target in IMPORTS if target.split(".")[0] == "click"} == {"cli"}
