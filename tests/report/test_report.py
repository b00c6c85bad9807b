"""The report, as a browser shows it."""

import os
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from numpy.testing import assert_allclose

import deme
from deme.drawing.layout import LETTER_WIDTH
from deme.logos import logo
from deme.notes import Note, NoteKind
from deme.report import charts, render_report, render_summary
from deme.report.renderer import describe_p_value, remove_directories
from tests.processes import run_python

RESIDUES = "ACDEFGHIKLMNPQRSTVWY"
MARKUP = """<b id="made">a & b</b> "q" 'r' &amp; </title></script> {{ 1 + 1 }} \N{GREEK SMALL LETTER ALPHA}"""
KINDS = ["dna", "rna", "peptides", "proteins", "small", "untested", "empty", "markup"]


def simulate_sequences(count, length, site="", residues="ACGT", position=None, seed=0):
    """Return random sequences, of which 75% contain `site`."""
    rng = np.random.default_rng(seed)
    rows = rng.choice(list(residues), (count, length))
    for row in rows[: count * 3 // 4]:
        start = rng.integers(length - len(site)) if position is None else position
        row[start : start + len(site)] = list(site)
    return ["".join(row) for row in rows]


def replace_first_motif(result, **changes):
    return replace(result, motifs=(replace(result[0], **changes),))


@pytest.fixture(scope="module")
def results():
    dna = deme.find(simulate_sequences(400, 60, "TGACTCAGCA"), simulate_sequences(400, 80, seed=1), motifs=3)
    assert len(dna) == 3
    overrides = [(-400.0, 0.7, ("Zic1",)), (-9.0, 0.9, ()), (-0.1, 0.8, ("ap-2", "Fos"))]
    motifs = [
        replace(motif, log10_p=p, significant=p < -2, auroc=area, matches=names, low_complexity=not names)
        for motif, (p, area, names) in zip(dna, overrides, strict=True)
    ]
    dna = replace(dna, motifs=tuple(motifs))
    peptides = (
        simulate_sequences(300, 15, "R", RESIDUES, position=4),
        simulate_sequences(300, 15, "", RESIDUES, seed=1),
    )
    return {
        "dna": dna,
        "rna": deme.find(simulate_sequences(300, 40, "UACUAACA", "ACGU"), motifs=1),
        "peptides": deme.find(*peptides, anchored=True, motifs=1),
        "proteins": deme.find(
            simulate_sequences(5, 90, RESIDUES + RESIDUES[:9:-1], RESIDUES), width=30, motifs=1
        ),
        "small": deme.find(
            simulate_sequences(24, 40, "TGACTCAG"), simulate_sequences(24, 40, seed=1), motifs=1
        ),
        "untested": deme.find(simulate_sequences(4, 40, "TGACTCAG"), motifs=1),
        "empty": replace(dna, motifs=(), verdict="No significant motif."),
        "markup": replace(
            replace_first_motif(dna, name=MARKUP, matches=(MARKUP, "x" * 150)),
            positives=replace(dna.positives, source=MARKUP + "y" * 150),
            negatives=replace(dna.negatives, source=MARKUP),
            notes=(Note(NoteKind.TITLE, 1, MARKUP),),
            verdict=MARKUP,
            settings={
                **dna.settings,
                "genome": MARKUP,
                "start": [MARKUP],
                "unknown": MARKUP,
                "title": MARKUP,
            },
        ),
    }


def get_symbol_boxes(svg_text):
    """Return the colour, column and y scale of each symbol in a logo's stacks."""
    paths = ElementTree.fromstring(svg_text).findall("{*}g")[-1]
    matrices = [re.findall(r"[-\d.e]+", path.get("transform")) for path in paths]
    return sorted(
        (path.get("fill"), int(float(matrix[4]) // LETTER_WIDTH), float(matrix[3]))
        for path, matrix in zip(paths, matrices, strict=True)
    )


def assert_same_stacks(path, expected_logo):
    actual, expected = get_symbol_boxes(path.read_text()), get_symbol_boxes(expected_logo.to_svg())
    assert [box[:2] for box in actual] == [box[:2] for box in expected]
    assert_allclose([box[2] for box in actual], [box[2] for box in expected], rtol=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_page_is_offline_and_fits_a_small_screen(results, check_page, kind):
    assert len(check_page(render_report(results[kind]))(".motif")) == len(results[kind])


def test_overview_sorts_by_value_with_empty_cells_last(results, browser, open_page):
    get_texts = open_page(render_report(results["dna"]))

    def sort_by(heading):
        browser.find_element("xpath", f"//button[.='{heading}']").click()
        return "".join(name[-1] for name in get_texts(".overview a"))

    headings = ["AUROC", "AUROC", "p-value", "p-value", "Resembles", "Resembles", "Motif"]
    assert list(map(sort_by, headings)) == ["231", "132", "123", "321", "312", "132", "123"]
    assert get_texts("[aria-sort=ascending]") == ["Motif"]


def test_downloads_hold_the_logos_and_matrices_of_both_strands(results, browser, open_page, download_file):
    motif = results["dna"][0]
    open_page(render_report(results["dna"]))
    assert_allclose(
        deme.read_motifs(download_file("motif_1.meme"))[0].probabilities, motif.probabilities, atol=1e-5
    )
    assert_allclose(logo(download_file("motif_1_counts.tsv"), style="signed").heights, motif.counts.round())
    assert imread(download_file("motif_1.png"))[..., :3].min() < 0.1
    for suffix in "", "_reverse":
        options = {"reverse_complement": bool(suffix), "title": ""}
        information = logo(motif, "uniform", style="information", **options)
        assert_same_stacks(download_file(f"motif_1{suffix}.svg"), information)
        edlogo = logo(motif, **options)
        assert_same_stacks(download_file(f"motif_1_edlogo{suffix}.svg"), edlogo)
        browser.find_element("css selector", "#motif-1 label").click()


def test_single_stranded_motif_has_no_reverse_complement(results, open_page):
    assert open_page(render_report(results["rna"]))(".motif label") == []


@pytest.mark.parametrize("render", [render_report, render_summary])
def test_user_text_is_escaped(results, open_page, render):
    get_texts = open_page(render(results["markup"]))
    assert get_texts("#made") == []
    selectors = [".overview tbody th", ".matches", "li"]
    if render is render_report:
        selectors += ["h1", ".verdict", ".motif h2", ".motif b", ".sets tbody td", "dd"]
    for selector in selectors:
        assert any(MARKUP in text for text in get_texts(selector)), selector


@pytest.mark.parametrize("render", [render_report, render_summary])
def test_page_contains_no_absolute_path(results, render):
    result, source, genome = results["rna"], "/srv/Ada Byron/secret/peaks.bed", "C:\\secret data\\hg38.fa"
    result = replace(
        result,
        positives=replace(result.positives, source=source),
        negatives=replace(result.negatives, source=f"flanks of {source}"),
        settings={**result.settings, "genome": genome, "start": ["~/secret/seeds.meme"]},
        notes=(Note(NoteKind.GENOME, 1, f"{source}: 3 regions are not in /secret/hg19.fa"),),
    )
    page = render(result)
    assert not re.search("secret|Byron|srv", page)
    assert "peaks.bed: 3 regions are not in hg19.fa" in page


@pytest.mark.parametrize("text", ["data/peaks.bed", "CpG o/e 0.8", "3 / 4", "see https://example.org/a/b"])
def test_other_slashes_are_kept(text):
    assert remove_directories(text) == text


@pytest.mark.parametrize(
    ("p_value", "mantissa", "exponent"),
    [(0.031, "0.031", 0), (2.34e-7, "2.3", 7), (9.97e-9, "1", 8), (1, "1", 0)],
)
def test_p_value_has_two_significant_digits(p_value, mantissa, exponent):
    description = describe_p_value(np.log10(p_value))
    assert (description["mantissa"], description["exponent"]) == (mantissa, exponent)


def test_flags_appear_in_table_and_section(results, open_page):
    for render, selector in (render_report, "tbody th"), (render_report, "h2"), (render_summary, "tbody th"):
        assert open_page(render(results["dna"]))(f"{selector} .flag") == ["low complexity", "not significant"]
        assert open_page(render(results["untested"]))(f"{selector} .flag") == ["not tested"]


@pytest.mark.parametrize(
    ("kind", "test", "title", "caveat"),
    [
        ("dna", "hold-out", "held-out", "did not use"),
        ("small", "permutation", "the searched", "AUROC is corrected"),
        ("untested", "none", "the searched", "too few"),
    ],
)
def test_roc_caption_names_its_sequences(results, open_page, kind, test, title, caveat):
    result = replace(results[kind], test=test)
    get_texts, motif = open_page(render_report(result)), result[0]
    caption = get_texts(".roc figcaption")[0]
    assert title in get_texts(".roc h3")[0]
    assert caveat in caption
    assert "{:,} positives and {:,} negatives".format(*motif.roc_counts) in caption
    assert ("{:.3f}\N{EN DASH}{:.3f}".format(*motif.auroc_interval) in caption) == (test != "none")


def test_anchored_motif_is_numbered_from_the_centre(results, browser, open_page):
    assert open_page(render_report(results["peptides"]))(".positions") == []
    labels = [element.text for element in browser.find_elements("css selector", ".information text")]
    assert labels[-15:] == [str(position).replace("-", "\N{MINUS SIGN}") for position in range(-7, 8)]


def test_result_without_motifs_explains_the_search(results, open_page):
    get_texts = open_page(render_report(results["empty"]))
    for fact in "400 positives and 400 negatives", "3 to 30 residues", "either strand":
        assert fact in get_texts("#searched")[0]
    assert get_texts(".sets tr:nth-child(5) td") == ["60", "80"]


def test_jaspar_is_cited_only_if_it_named_a_motif(results):
    result = results["dna"]
    credit = (Path(deme.__file__).parent / "data" / "jaspar-credit.txt").read_text()
    assert re.search(r"JASPAR CORE, release \d+", credit)[0] in render_report(result)
    assert "JASPAR" not in render_report(replace_first_motif(result, matches=(), best_match=None))
    assert "JASPAR" not in render_report(replace(result, settings={**result.settings, "database": "a.meme"}))


@pytest.mark.parametrize("site_count", [0, 1])
def test_motif_with_at_most_one_site(results, check_page, site_count):
    counts = np.tile([site_count, 0.0, 0, 0], (results["dna"][0].width, 1))
    result = replace_first_motif(
        results["dna"], sites=site_count, counts=counts, positions=np.full(site_count, 0.5)
    )
    assert len(check_page(render_report(result))(".positions")) == site_count


def test_file_name_with_invalid_utf8(results):
    result = results["rna"]
    source = os.fsdecode(b"caf\xe9.fa") if os.name == "posix" else "caf\udce9.fa"
    notes = (Note(NoteKind.TITLE, 1, source),)
    result = replace(result, positives=replace(result.positives, source=source), notes=notes)
    assert re.search(rb"Motifs in caf.+\.fa", render_report(result).encode())


@pytest.mark.parametrize(("length", "width"), [(101, 8), (100, 7), (20, 6), (36, 11)])
def test_uniform_positions_give_a_flat_histogram(length, width):
    centres = (np.arange(length - width + 1) + width / 2).repeat(40)
    chart = charts.render_offset_histogram(centres - length / 2, length, 0.5, "centre")
    bars = ElementTree.fromstring(chart).find("*[@class='bars positives']").get("d")
    assert len(set(re.findall(r"V(\S+?)H", bars)[1:-1])) == 1


def test_page_is_deterministic_and_imports_no_heavy_module():
    script = (
        "import sys, hashlib, deme, deme.report;"
        f"result = deme.find({simulate_sequences(4, 40, 'TGACTCAG')}, motifs=1);"
        "modules = set(sys.modules); page = deme.report.render_report(result);"
        "heavy = {'scipy', 'matplotlib', 'numpy.ma', 'deme.logos.loader'} & (sys.modules.keys() - modules);"
        "print(hashlib.sha256(page.encode()).hexdigest(), heavy)"
    )
    outputs = {run_python(script, env={**os.environ, "PYTHONHASHSEED": seed}) for seed in "12"}
    assert [output.split()[1] for output in outputs] == ["set()"]
