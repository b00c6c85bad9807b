"""The manual's examples run, its links resolve, and it names every option, column and public name.

Each page runs in a copy of a directory of simulated files: first its `sh` blocks, then its `python` blocks
as one script. A block with `title="NAME"` is a file that the examples read.
"""

import inspect
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import click
import pytest

import deme
from deme.cli.dispatch import cli
from tests.documentation_inputs import write_documentation_inputs

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
CODE_BLOCK = re.compile(r'(?ms)^```(\w*)(?: title="(.+?)")?\n(.*?)^```$')
# Commands that install, build, test or benchmark need a network, a checkout or minutes.
SKIPPED_COMMAND = re.compile(
    r"\b(pip|pipx|uv|git|conda|pytest|cd|activate)\b|-m venv|scripts/|benchmarks/|\.ci/"
)
COMMAND_PAGES = {
    "find": "finding.md",
    "predict": "outputs.md",
    "scan": "scanning.md",
    "variants": "variants.md",
    "match": "matching.md",
    "enrich": "enrichment.md",
    "logo": "logos.md",
    "batch": "batch.md",
    "example": "install.md",
}


def read_page(page):
    return (ROOT / page).read_text()


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    write_documentation_inputs(directory)
    return directory


def extract_examples(page):
    """Return the page's files by name, its shell commands, and its Python script."""
    blocks = CODE_BLOCK.findall(read_page(page))
    shell = "".join(code for language, title, code in blocks if language in ("sh", "bash") and not title)
    lines = shell.replace("\\\n", " ").replace(".venv/bin/deme", "deme").splitlines()
    return (
        {title: code for _, title, code in blocks if title},
        [
            line
            for line in lines
            if (code := line.partition("#")[0].strip()) and not SKIPPED_COMMAND.search(code)
        ],
        "".join(code for language, title, code in blocks if language == "python" and not title),
    )


@pytest.mark.skipif(os.name == "nt", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(extract_examples(page))], ids=lambda page: page.name
)
def test_examples_run(page, input_directory, tmp_path):
    files, shell_commands, script = extract_examples(page)
    if "Snakefile" in files and not shutil.which("snakemake"):
        pytest.skip("snakemake is not installed")
    shutil.copytree(input_directory, tmp_path, dirs_exist_ok=True)
    for name, content in files.items():
        (tmp_path / name).write_text(content)

    environment = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    commands = [["bash", "-o", "pipefail", "-c", command] for command in shell_commands]
    for command in commands + [[sys.executable, "-c", script]] * bool(script):
        process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert process.returncode == 0, f"{command[-1]}\n{process.stderr}"
    for path in tmp_path.rglob("run.json"):
        header, *rows = (line.split("\t") for line in path.with_name("motifs.tsv").read_text().splitlines())
        significance = [row[header.index("significant")] for row in rows]
        assert "true" in significance, f"{path.parent.name} lacks the planted motif"


def read_prose(page):
    return CODE_BLOCK.sub("", read_page(page))


def list_anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", read_prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r"]\((?!\w+:)([^)\s]+)\)", read_prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in list_anchors(target)):
            broken.append(link)
    assert broken == []


def find_undocumented(names, *pages):
    text = "".join(map(read_page, pages))
    return [name for name in names if not re.search(rf"[` /.]{re.escape(name)}[` (=,\n]", text)]


@pytest.mark.parametrize("name", cli.commands)
def test_every_option_is_on_the_page_of_its_command(name):
    # batch.md refers to finding.md for the options of find.
    inherited = cli.commands["find"].params if name == "batch" else []
    undocumented = [
        option.opts[-1]
        for option in cli.commands[name].params
        if isinstance(option, click.Option) and option not in inherited
        if find_undocumented(option.opts, f"docs/{COMMAND_PAGES[name]}") == option.opts
    ]
    assert undocumented == []


def test_every_public_name_is_on_the_api_page():
    assert find_undocumented(deme.__all__, "docs/api.md") == []


def test_api_page_has_the_parameters_of_every_public_function():
    signatures = dict(re.findall(r"(?ms)^(\w+)\((.*?)\) ->", read_page("docs/api.md")))
    documented = {name: re.findall(r"(?:^|,)\s*\**(\w+)", text) for name, text in signatures.items()}
    functions = {name: getattr(deme, name) for name in deme.__all__ if name.islower()}
    assert documented == {
        name: list(inspect.signature(value).parameters) for name, value in functions.items()
    }


def test_every_file_column_and_key_of_a_result_is_documented(input_directory):
    directory = input_directory / "deme_out"
    names = [path.name for path in directory.iterdir()]
    for path in directory.glob("*.tsv"):
        names += path.read_text().splitlines()[0].split("\t")
    run, model = (json.loads((directory / name).read_text()) for name in ("run.json", "model.json"))
    names += [*run, *run["positives"], *run["notes"][0], *model, *model["motifs"][0]]
    assert find_undocumented(names, "docs/outputs.md", "docs/scanning.md") == []


def test_citation_and_changelog_have_the_package_version():
    assert f"\nversion: {deme.__version__}\n" in read_page("CITATION.cff")
    assert f"\n## {deme.__version__}" in read_page("CHANGELOG.md")
