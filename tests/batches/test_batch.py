import os
import re
from html import unescape
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest

import deme
from deme.cli.dispatch import cli
from tests.batches.samples import SITES, generate_sample, get_statuses, read_rows
from tests.simulate import read_directory


def test_command_writes_same_bytes_as_single_runs(sample_sheet, tmp_path, run_deme):
    run_deme("batch", sample_sheet, "-o", tmp_path / "out", "--seed", 3, "--width", 10, check=True)
    for name, options in ("a", ["--width", 10]), ("b", ["-n", tmp_path / "c.fa", "--width", "8-12"]):
        arguments = ["find", tmp_path / f"{name}.fa", "-o", tmp_path / name, "--seed", 3, *options]
        cli.main(list(map(str, arguments)), standalone_mode=False)
        assert read_directory(tmp_path / "out" / name) == read_directory(tmp_path / name)


def test_failed_job_does_not_affect_other_jobs(sample_sheet, tmp_path, run_deme, run_batch):
    (tmp_path / "a.fa").rename(tmp_path / "moved.fa")
    process = run_deme("batch", sample_sheet, "-o", tmp_path / "out", "--quiet", "--threads", 2)
    assert process.returncode == 1
    assert re.fullmatch(r"deme: error: 1 of 3 .*a\.fa: no such file\n", process.stderr)
    assert [row["status"] for row in read_rows(tmp_path / "out/summary.tsv")] == ["failed", "done", "done"]
    assert str(tmp_path) not in (tmp_path / "out/index.html").read_text()
    (tmp_path / "moved.fa").rename(tmp_path / "a.fa")
    assert get_statuses(run_batch(sample_sheet)) == ["done", "kept", "kept"]


def test_rerun_repeats_only_changed_jobs(sample_sheet, tmp_path, run_batch):
    run_batch(sample_sheet)
    expected_index = (tmp_path / "out/index.html").read_bytes()
    (tmp_path / "a.fa").touch()
    assert get_statuses(run_batch(sample_sheet)) == ["kept"] * 3
    assert (tmp_path / "out/index.html").read_bytes() == expected_index

    path = tmp_path / "c.fa"
    status = path.stat()
    path.write_text(path.read_text().replace("A", "C", 1))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert get_statuses(run_batch(sample_sheet)) == ["kept", "done", "done"]
    assert get_statuses(run_batch(sample_sheet, width=9)) == ["done", "kept", "done"]
    (tmp_path / "out/a/report.html").unlink()
    deme.find(tmp_path / "a.fa", output=tmp_path / "out/b")
    assert get_statuses(run_batch(sample_sheet, width=9)) == ["done", "done", "kept"]


def test_unmanaged_files_are_not_replaced(sample_sheet, tmp_path, run_batch):
    (tmp_path / "out/a").mkdir(parents=True)
    for name in "index.html", "a/motifs.tsv":
        (tmp_path / "out" / name).write_text("user data")
    with pytest.raises(deme.DemeError, match=r"index\.html"):
        run_batch(sample_sheet)
    (tmp_path / "out/index.html").unlink()
    with pytest.warns(deme.FailedJobsWarning):
        assert get_statuses(run_batch(sample_sheet)) == ["failed", "done", "done"]
    assert (tmp_path / "out/a/motifs.tsv").read_text() == "user data"


def test_job_names_are_escaped_in_paths_and_html(tmp_path, run_batch):
    names = ["../up", "..", "Up", "index.html", "<script>x</script> #1 50%"]
    summary = run_batch([{"name": name, "positives": generate_sample("a")} for name in names])
    assert summary["name"].tolist() == names
    assert get_statuses(summary) == ["done"] * 5
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert len(list(tmp_path.glob("out/*/run.json"))) == 5
    page = (tmp_path / "out/index.html").read_text()
    links = {unquote(unescape(link).partition("#")[0]) for link in re.findall(r'<a href="(.+?)"', page)}
    assert "<script>x" not in page
    assert [(tmp_path / "out" / link).is_file() for link in links] == [True] * 7


def test_each_group_is_compared_with_the_other_rows(tmp_path, run_batch):
    records = [(sequence, name) for name in SITES for sequence in generate_sample(name)]
    summary = run_batch(pd.DataFrame(records, columns=["seq", "Cell type"]), group="cell type")
    assert get_statuses(summary) == ["done"] * 3
    deme.find(generate_sample("b"), generate_sample("a") + generate_sample("c"), output=tmp_path / "single")
    for name in "motifs.meme", "motifs.tsv", "model.json":
        assert (tmp_path / "out/b" / name).read_bytes() == (tmp_path / "single" / name).read_bytes()
    cells = [row for row in read_rows(tmp_path / "out/heatmap.tsv") if row["motif"] == "motif_1"]
    assert len(cells) == 9
    for cell in cells:
        is_source = cell["source"] == cell["name"]
        assert (cell["found"] == "true") == is_source
        assert float(cell["enrichment"]) > 8 if is_source else float(cell["enrichment"]) < 0.2


@pytest.mark.parametrize(
    ("header", "row_format", "group"),
    [
        ("", "chr1\t{}\t{}\t{}\n", 4),
        ("cluster;chrom;start;end\n", "{2};chr1;{0};{1}\n", None),
        ("peak,cluster\n", "chr1:{}-{},{}\n", None),
    ],
)
def test_groups_of_regions(tmp_path, run_batch, header, row_format, group):
    genome, path = tmp_path / "genome.fa", tmp_path / "peaks.txt"
    genome.write_text(f">chr1\n{''.join(generate_sample('a') + generate_sample('b'))}\n")
    regions = [("chr1", start, start + 50) for start in range(0, 30_000, 50)]
    rows = (row_format.format(start, end, 2 if start < 15_000 else 10) for _, start, end in regions)
    path.write_text(header + "".join(rows))
    assert run_batch(path, group=group, genome=genome)["name"].tolist() == ["2", "10"]
    expected = deme.find(regions[300:], regions[:300], genome=genome)
    assert (tmp_path / "out/10/motifs.tsv").read_text() == expected.table().to_tsv()
    assert (tmp_path / "out/10/sites.bed").exists()


def test_jobs_with_collections_as_cells_resume(run_batch):
    for expected in "done", "kept":
        rows = [{"positives": convert(generate_sample("a"))} for convert in (np.array, pd.Series, iter)]
        assert get_statuses(run_batch(rows)) == [expected] * 3


@pytest.mark.parametrize(
    ("options", "parameter"),
    [
        ({"widht": 8}, "widht"),
        ({"workers": 0}, "workers"),
        ({"workers": 1, "dask": "unused"}, "workers"),
        ({"executor": "unused"}, "executor"),
    ],
)
def test_invalid_option_is_rejected_before_any_output(sample_sheet, tmp_path, options, parameter):
    with pytest.raises(deme.ParameterError) as raised:
        deme.batch(sample_sheet, tmp_path / "out", **options)
    assert raised.value.parameter == parameter
    assert not (tmp_path / "out").exists()
