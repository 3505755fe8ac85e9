from pathlib import Path

import numpy as np
import pytest

from coopcut import InputError
from coopcut._shared import archive
from coopcut.color import PiecewiseLinearMap, fit_table, load_map, read_colors, read_pairs, save_map
from coopcut.color.calibration.spaces import colour, from_lab, to_lab

COLORS = np.random.default_rng(0).random((300, 3))
TABLES = {
    "bare": "51,102,153,25.5,0,255\n0,0,0,0,51,0\n",
    "fractions": "R,G,B,R,G,B\n.2,.4,.6,.1,0,1\n0,0,0,0,.2,0\n",
    "percent": "20%,40%,60%,10%,0%,100%\n0%,0%,0%,0%,20%,0%\n",
    "numbered": "1 51 102 153 25.5 0 255\n2 0 0 0 0 51 0\n",
    "spreadsheet": "\ufeffChart;;\r\n\r\nname;r1;g1;b1;r2;g2;b2\r\na, b;51;102;153;25,5;0;255\r\n"
    ";;;\r\nc;0;0;0;0;51;0\r\nTotal;51;102;153;25,5;51;255\r\nMade in May\r\n",
    "reordered": "Target B\tTarget G\tTarget R\tid\tsource_red\tsource_green\tsource_blue\n"
    "255\t0\t25.5\t7\t51\t102\t153\n0\t51\t0\t9\t0\t0\t0\n",
}
CGATS = """CTI3
# Caf\xe9
BEGIN_DATA_FORMAT
SAMPLE_NAME CMYK_C CMYK_M CMYK_Y CMYK_K XYZ_X XYZ_Y XYZ_Z LAB_L LAB_A LAB_B
END_DATA_FORMAT
BEGIN_DATA
"A 1" 0 10 100 0 1 2 3 90 5.9 -3.8
"A 2" 0 10 100 50 1 2 3 40 1 -1
END_DATA
"""


@pytest.fixture
def write(tmp_path):
    def written(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return written


@pytest.mark.parametrize("form", TABLES)
def test_tables_as_people_save_them(write, form):
    pairs = read_pairs(write(TABLES[form]))
    assert pairs.source == pytest.approx(np.array([[0.2, 0.4, 0.6], [0, 0, 0]]))
    assert pairs.target == pytest.approx(np.array([[0.1, 0, 1], [0, 0.2, 0]]))
    assert not pairs.is_lab


def test_cgats_keeps_the_rows_without_black_ink(write):
    pairs = read_pairs(write(CGATS, encoding="latin-1"))
    assert pairs.source.tolist() == [[0, 0.1, 1]]
    assert pairs.target.tolist() == [[90, 5.9, -3.8]]
    assert "K = 0" in pairs.note


def test_a_lab_table_gives_a_map_to_srgb(write):
    rows = "\n".join(",".join(map(str, row)) for row in np.c_[to_lab(COLORS), COLORS**1.2])
    fitted = fit_table(read_pairs(write(f"L*,a*,b*,R,G,B\n{rows}")), 4)
    assert np.median(np.abs(fitted.corrected - COLORS)) < 0.005
    assert fitted.color_map.inverse_transform(fitted.corrected) == pytest.approx(COLORS**1.2)


def test_chart_values_without_a_header(write):
    assert read_colors(write("50,-20,10\n70,5,5")) == pytest.approx(
        from_lab(np.array([[50, -20, 10], [70, 5, 5]]))
    )
    assert read_colors(write("51,0,255\n0,0,0"))[0] == pytest.approx([0.2, 0, 1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no table of numbers"),
        ("1,2,3,4,5,6\n1,2,n/a,4,5,6\n1,2,3,4,5,6", "line 2: a number is needed, not 'n/a'"),
        ("1,2,,4,5,6\n1,2,3,4,5,6\n1,2,3,4,5,6", "line 1: a number is needed, not an empty"),
        ("1,200;2;3;4;5;6\n1;2;3;4;5;6", "1,200 could mark decimals or thousands"),
        ("Mean grey,1,2,,4,5,6\na,1,2,3,4,5,6\nb,1,2,3,4,5,6", "line 1: a number is needed"),
        ("9,2,3,4,5\n1,2,3,4,5", "5 columns of numbers"),
        (CGATS.removesuffix("END_DATA\n"), "cut short"),
        (CGATS.replace(" -1\n", "\n"), "line 8: 10 values for 11 fields"),
    ],
)
def test_bad_tables(write, text, message):
    with pytest.raises(InputError, match=message):
        read_pairs(write(text))


@pytest.mark.parametrize("top", [1, 255])
def test_maps_are_saved_exactly_and_as_cubes(tmp_path, top):
    fitted = PiecewiseLinearMap(3).fit(top * COLORS, top * COLORS ** [1, 1.5, 2])
    save_map(tmp_path / "a.colormap", fitted)
    save_map(tmp_path / "a.cube", fitted)
    mapped = fitted.transform(top * COLORS)
    assert np.array_equal(load_map(tmp_path / "a.colormap").transform(top * COLORS), mapped)
    ours = load_map(tmp_path / "a.cube").transform(COLORS)
    assert ours == pytest.approx(mapped / top, abs=0.01)
    assert ours == pytest.approx(colour.read_LUT(str(tmp_path / "a.cube")).apply(COLORS))


@pytest.mark.parametrize("domain", ["DOMAIN_MAX 2 2 2", "LUT_1D_INPUT_RANGE 0 2"])
def test_a_cube_of_curves_with_its_own_domain(write, domain):
    text = f'\ufeffTITLE "é"\r\nLUT_1D_SIZE 2\r\n{domain}\r\n0 0 0\r\n1 2 0.5\r\n'
    assert load_map(write(text, "a.CUBE")).transform([1, 1, 3]) == pytest.approx([0.5, 1, 0.5])


@pytest.mark.parametrize("text", ["", "LUT_3D_SIZE 2\n0 0 0", "LUT_1D_SIZE 3\n0 0 0\n1 1 1"])
def test_damaged_cubes(write, text):
    with pytest.raises(InputError, match="Export it"):
        load_map(write(text, "a.cube"))


def test_a_folded_mesh_is_not_loaded(tmp_path):
    arrays = PiecewiseLinearMap(3).fit(COLORS, COLORS).to_arrays()
    arrays["stage0_q"][13] += 5
    archive.save(tmp_path / "a.colormap", "colour map", {}, arrays)
    with pytest.raises(InputError, match="damaged"):
        load_map(tmp_path / "a.colormap")


def test_patches_named_like_totals_are_kept_and_totals_are_not(write):
    rows = "Average skin,194,150,130\nsky,98,122,157\nMean grey,122,122,121\nleaf,86,106,68\n"
    totals = "Mean of all,125,125,119\nSum:,500,500,476\n"
    colors = read_colors(write(f"name,R,G,B\n{rows}{totals}"))
    assert (255 * colors[:, 0]).round().tolist() == [194, 98, 122, 86]


def test_a_map_in_format_1_still_opens():
    color_map = load_map(Path(__file__).with_name("map-version-1.colormap"))
    assert color_map.transform(COLORS) == pytest.approx(COLORS * [0.5, 0.8, 1], abs=1e-3)
    assert color_map.inverted().transform([0.5, 0.8, 1]) == pytest.approx([1, 1, 1], abs=1e-3)
