import imageio.v3 as iio
import numpy as np
import pytest
import tifffile

from coopcut.cli import main
from coopcut.io import read_image

CORNERS = "25,20 145,20 145,100 25,100"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, chart_photo):
    monkeypatch.chdir(tmp_path)
    iio.imwrite("chart.png", chart_photo[0])

    def command(line, *more, status=0):
        with pytest.raises(SystemExit) as stop:
            main(["color", *line.split(), *more])
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed.out + printed.err

    return command


def test_fit_apply_and_undo(run, chart_photo):
    assert "dark skin" in run("fit chart.png -o lamp.colormap --corners", CORNERS)
    run("apply chart.png --color-map lamp.colormap -o good.png")
    run("apply good.png --color-map lamp.colormap --inverse -o back.png")
    grey = np.s_[90, 95]
    assert np.ptp(chart_photo[0][grey]) > 30
    assert np.ptp(iio.imread("good.png")[grey]) < 4
    assert iio.imread("back.png")[grey] == pytest.approx(chart_photo[0][grey], abs=1)


def test_a_table_to_a_cube_applied_at_full_depth(run):
    colors = np.random.default_rng(0).random((40, 3))
    np.savetxt("pairs.csv", np.c_[colors, colors / 2], delimiter=",")
    assert "too few to move knots" in run("fit pairs.csv -o half.cube")
    tifffile.imwrite("deep.tif", np.full((8, 9, 3), 40_002, np.uint16), photometric="rgb")
    for name in ("half.tif", "half.png"):
        run(f"apply deep.tif --map half.cube -o {name}")
        assert (read_image(name).data == 20_001).all()


def test_a_folder_is_matched_past_a_bad_file(run, tmp_path, cell):
    (tmp_path / "raw/day2").mkdir(parents=True)
    iio.imwrite("reference.png", cell(20))
    iio.imwrite("raw/day2/dim.png", cell(35) // 2)
    (tmp_path / "raw/broken.png").write_text("not an image")
    printed = run("apply raw --reference reference.png -o out", status=1)
    assert "Wrote 1 image to" in printed
    assert "broken.png" in printed
    assert np.abs(iio.imread("out/day2/dim.png") - cell(35).astype(int)).mean() < 2


def test_shading_of_a_volume_keeps_its_spacing(run):
    volume = np.broadcast_to(np.linspace(1000, 400, 90), (5, 60, 90)).astype(np.uint16)
    metadata = {"axes": "ZYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite("stack.tif", volume, imagej=True, resolution=(2, 2), metadata=metadata)
    run("apply stack.tif --shading -o flat.tif")
    flat = read_image("flat.tif")
    assert flat.spacing == (2, 0.5, 0.5)
    assert np.ptp(flat.data) < 40


def test_nothing_is_overwritten_unasked(run, tmp_path):
    (tmp_path / "mine.png").write_text("mine")
    assert "--overwrite" in run("apply chart.png --shading -o mine.png", status=1)
    assert "one of the inputs" in run(
        "apply chart.png --shading -o chart.png --overwrite", status=1
    )
    assert (tmp_path / "mine.png").read_text() == "mine"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit chart.png -o a.cube", "Mark the chart"),
        ("fit chart.png -o a.cube --corners 1,2,3", "Give four"),
        ("fit chart.png -o a.cube --corners 0,0,900,0,900,90,0,90", "off the image"),
        ("fit missing.csv -o a.cube", "no table at"),
        ("apply chart.png -o a.png", "Give --color-map"),
        ("apply chart.png -o a.png --map chart.png", "not a coopcut colour map"),
    ],
)
def test_mistakes(run, line, message):
    assert message in run(line, status=1)


def test_one_inputs_result_never_replaces_another_input(run, tmp_path):
    (tmp_path / "data/raw/raw").mkdir(parents=True)
    for name, value in [("data/raw/a.png", 100), ("data/raw/raw/a.png", 200)]:
        iio.imwrite(name, np.full((64, 64), value, np.uint8))
    assert "one of the inputs" in run("apply data/raw --shading -o data --overwrite", status=1)
    assert (iio.imread("data/raw/a.png") == 100).all()


def test_channel_names_and_the_frame_interval_are_kept(run):
    metadata = {"axes": "TCYX", "Channel": {"Name": ["DAPI", "GFP"]}, "TimeIncrement": 5.0}
    tifffile.imwrite("a.ome.tif", np.full((3, 2, 32, 32), 900, np.uint16), metadata=metadata)
    run("apply a.ome.tif --shading -o b.ome.tif")
    image = read_image("b.ome.tif")
    assert (image.channel_names, image.geometry.frame_interval) == (("DAPI", "GFP"), 5)
