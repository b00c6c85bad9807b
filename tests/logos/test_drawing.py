import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from matplotlib.image import imread
from numpy.testing import assert_allclose

from deme.cli.logo import command
from deme.exceptions import OutputError, ParameterError
from deme.logos import LogoSheet, logo, logo_sheet
from tests.processes import run_python

COUNTS = np.array([[60, 2, 20, 18], [25, 25, 1, 49], [0, 100, 0, 0]])
SCORES = {"A": [3, -1], "C": [1, -2], "G": [-2, np.nan]}
MARKUP = '</svg><b>&"$\\frac$\x01'


def get_size(figure):
    root = ElementTree.fromstring(figure.to_svg())
    return float(root.get("width")), float(root.get("height"))


def test_svg_is_self_contained_and_keeps_text_as_text():
    svg = logo({MARKUP: [9, 1], "b": [1, 9]}, title=MARKUP, labels=[MARKUP, "x"]).to_svg()
    root = ElementTree.fromstring(svg)
    assert {element.tag.split("}")[1] for element in root.iter()} == {"svg", "rect", "g", "path"}
    assert not any(element.get("id") for element in root.iter())
    assert root.get("aria-label").startswith(MARKUP[:-1])
    assert root.get("viewBox") == f"0 0 {root.get('width')} {root.get('height')}"


def test_letters_fill_their_heights_with_the_tallest_outermost():
    ax = logo(SCORES, style="signed").plot(Figure().subplots())
    boxes = [path.get_extents() for path in ax.collections[0].get_paths()]
    spans = sorted((round((box.x0 + box.x1) / 2), box.y0, box.y1) for box in boxes)
    assert_allclose(spans, [(0, -2, 0), (0, 0, 1), (0, 1, 4), (1, -3, -1), (1, -1, 0)], atol=0.03)
    assert ax.get_ylim() == (-3, 4)


def test_svg_puts_enriched_letters_above_depleted_ones():
    result = logo(SCORES, style="signed", colours={"A": "red", "G": "#00f"})
    baselines = {}
    for path in ElementTree.fromstring(result.to_svg()).findall(".//{*}path"):
        baselines.setdefault(path.get("fill"), float(path.get("transform")[:-1].split()[-1]))
    assert baselines["red"] < baselines["#0072b2"] < baselines["#00f"]


def test_matplotlib_does_not_read_labels_as_maths():
    figure = Figure()
    ax = logo(COUNTS, title=r"$\nonsense$", labels=["$^$", "b", "c"]).plot(figure.subplots())
    figure.draw_without_rendering()
    assert ax.get_title() == r"$\nonsense$"


def test_characters_without_outlines_are_reported():
    assert not logo(COUNTS, title="5\N{PRIME} NF-\N{GREEK SMALL LETTER KAPPA}B").notes
    assert [note.kind for note in logo(COUNTS, title="\N{SNOWMAN}").notes] == ["characters"]


def test_size_options_set_the_whole_figure(tmp_path):
    sheet = logo_sheet([COUNTS] * 3, columns=2, width="127mm", height=3)
    root = ElementTree.fromstring(sheet.to_svg())
    assert (root.get("width"), root.get("height")) == ("360pt", "216pt")
    sheet.save(tmp_path / "sheet.png")
    assert imread(tmp_path / "sheet.png").shape[:2] == (900, 1500)


def test_editable_text_stays_text_at_the_requested_size(tmp_path):
    result = logo(COUNTS, title=MARKUP, labels=["x", "y", "z"], editable_text=True, font_size=6)
    texts = {
        element.text: element for element in ElementTree.fromstring(result.to_svg()).findall(".//{*}text")
    }
    assert {MARKUP.replace("\x01", " "), "Enrichment (bits)", "x"} <= texts.keys()
    assert float(texts["x"].get("font-size")) == 6 * 96 / 72
    for editable_text in True, False:
        logo(COUNTS, editable_text=editable_text).save(tmp_path / "logo.pdf")
        assert (b"/FontFile2" in (tmp_path / "logo.pdf").read_bytes()) == editable_text


def test_y_limits_clip_stacks_and_count_them(tmp_path):
    result = logo(SCORES, style="signed", y_limits=(-3, 2), colours={"A": "#ff0000"}, title="Title")
    assert [(note.kind, note.times) for note in result.notes] == [("clipped", 1)]
    assert result.plot(Figure().subplots()).get_ylim() == (-3, 2)
    viewport = ElementTree.fromstring(result.to_svg()).find(".//{*}svg")
    result.save(tmp_path / "logo.png")
    red_rows = np.argwhere((imread(tmp_path / "logo.png")[..., :3] == (1, 0, 0)).all(2))[:, 0]
    assert red_rows.min() * 96 / 300 == pytest.approx(float(viewport.get("y")), abs=1)


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ("width", 600),
        ("width", "3mm"),
        ("height", 0.1),
        ("height", "tall"),
        ("font_size", 0),
        ("y_limits", "1:2"),
    ],
)
def test_invalid_size_raises(parameter, value):
    with pytest.raises(ParameterError, check=lambda error: error.parameter == parameter):
        logo(COUNTS, **{parameter: value}).to_svg()


@pytest.mark.parametrize("name", ["logo.svg", "logo.png", "logo.pdf", "logo.tsv"])
def test_only_own_files_are_replaced(tmp_path, name):
    path = tmp_path / name
    logo(COUNTS[:1]).save(path)
    logo(COUNTS).save(path)
    path.unlink()
    path.write_text("position\tA\tC\n1\t+0.250000\t3\n")
    with pytest.raises(OutputError):
        logo(COUNTS).save(path)
    assert path.read_text().endswith("\t3\n")


def test_svg_of_version_0_1_is_replaced(tmp_path):
    path = tmp_path / "logo.svg"
    path.write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="140" height="203" viewBox="0 0 140 203" role="img" '
        'aria-label="logo of 3 positions, enrichment (bits)">\n</svg>\n'
    )
    logo(COUNTS).save(path)
    assert path.read_text() == logo(COUNTS).to_svg()


def test_long_logos_wrap():
    counts = np.tile(COUNTS, (20, 1))
    (width, height), (wrapped_width, wrapped_height) = (
        get_size(logo(counts, wrap=60)),
        get_size(logo(counts, wrap=20)),
    )
    assert wrapped_width < width / 2
    assert wrapped_height > 2.7 * height


def test_sheets_are_grids_with_one_scale():
    weak, strong = logo(COUNTS[:1]), logo(COUNTS[2:])
    width, height = get_size(LogoSheet([weak, weak]))
    assert get_size(LogoSheet([weak, weak], columns=2)) == (2 * width, height / 2)
    independent_scales = LogoSheet([weak, strong], same_scale=False).to_svg()
    assert weak.to_svg().splitlines()[-3] in independent_scales
    assert LogoSheet([weak, strong]).to_svg() != independent_scales


def test_png_shows_the_same_page_as_svg(tmp_path):
    result = logo(SCORES, style="signed", colours={"A": "#ff0000", "G": "#0000ff"})
    result.save(tmp_path / "logo.png")
    pixels = imread(tmp_path / "logo.png")[..., :3]
    assert_allclose(pixels.shape[1::-1], np.multiply(get_size(result), 300 / 96), atol=1)
    red, blue = (np.argwhere((pixels == colour).all(2))[:, 0] for colour in ((1, 0, 0), (0, 0, 1)))
    assert red.min() < blue.min()


def test_pdf_is_reproducible(tmp_path):
    for name in "ab":
        logo(COUNTS).save(tmp_path / f"{name}.pdf")
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "a.pdf").read_bytes() == (tmp_path / "b.pdf").read_bytes()


def test_a_failed_save_leaves_nothing(tmp_path):
    with pytest.raises(OutputError):
        logo(COUNTS).save(tmp_path / "logo.jpg")
    with pytest.raises(ParameterError, check=lambda error: error.parameter == "motif"):
        LogoSheet([logo(COUNTS)] * 2).save(tmp_path / "logo.tsv")
    assert not list(tmp_path.iterdir())


def test_logos_pickle_and_show_in_notebooks():
    assert pickle.loads(pickle.dumps(logo(COUNTS)))._repr_svg_() == logo(COUNTS).to_svg()


def test_default_svg_needs_no_heavy_library():
    code = "import deme, sys; deme.logo([[9, 1, 1, 1]], [[3, 3, 3, 3]]).to_svg(); print(*sys.modules)"
    modules = run_python(code)
    assert not {"scipy", "pandas", "matplotlib"} & set(modules.split())


def test_command_writes_heights_and_images(tmp_path):
    def run_logo(*arguments, **options):
        return CliRunner().invoke(command, list(map(str, arguments)), **options)

    counts, background = tmp_path / "counts.csv", tmp_path / "background.tsv"
    pd.DataFrame(COUNTS, columns=list("ACGT")).to_csv(counts, index=False)
    background.write_text("A\t30\nC\t20\nG\t20\nT\t30\n")
    outcome = run_logo(counts, "--background", background, "--shrink", "ashr", "-o", tmp_path / "h.tsv")
    assert (outcome.exit_code, outcome.stderr) == (0, "")
    table = pd.read_csv(tmp_path / "h.tsv", sep="\t", index_col="position")
    assert list(table) == list("ACGT")
    assert_allclose(table, logo(COUNTS, [30, 20, 20, 30], shrink="ashr").heights, atol=1e-4)

    outcome = run_logo("-", "--colours", "A=navy", "-o", tmp_path / "l.svg", input="A,C\n0.9,0.1\n")
    assert "1,000 sites" in outcome.stderr
    assert 'fill="navy"' in (tmp_path / "l.svg").read_text()

    outcome = run_logo(counts, "--background", background, "-o", background)
    assert isinstance(outcome.exception, OutputError)
    assert background.read_text().startswith("A\t30")
