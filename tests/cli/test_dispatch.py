import pytest

from deme.cli.dispatch import cli
from deme.exceptions import ParameterError
from tests.processes import run_python


def test_parameter_error_names_the_option(workspace, tmp_path):
    arguments = ["find", str(workspace / "pos.fa"), "--shuffle-k", "99", "-o", str(tmp_path)]
    with pytest.raises(ParameterError) as raised:
        cli.main(arguments, standalone_mode=False)
    assert raised.value.parameter == "--shuffle-k"


@pytest.mark.parametrize("name", cli.commands)
def test_every_command_has_verbose_option(name):
    assert "verbose" in [option.name for option in cli.commands[name].params]


def test_verbose_logs_to_stderr_only(workspace, run_deme, tmp_path):
    process = run_deme("find", workspace / "pos.fa", "-o", tmp_path, "--verbose", "--quiet", check=True)
    assert process.stdout == ""
    assert process.stderr.startswith("deme: debug:")


def test_command_definitions_do_not_import_numpy():
    load_commands = "from deme.cli.dispatch import cli; dict(cli.commands)"
    assert run_python(f"import sys; {load_commands}; print('numpy' in sys.modules)") == "False\n"


LIST_MODULES_AFTER_FIND = """
import sys, deme
deme.find(sys.argv[1], output=sys.argv[2])
print(*sys.modules)
"""


def test_find_does_not_import_slow_libraries(workspace, tmp_path):
    modules = run_python(LIST_MODULES_AFTER_FIND, workspace / "pos.fa", tmp_path).split()
    assert "deme.report" in modules
    assert not {"scipy", "matplotlib", "pandas", "narwhals", "pyfaidx", "loky"}.intersection(modules)
