"""`coopcut gui`, the manifest and the samples."""

import sys

import numpy as np
import pytest
import tifffile

from coopcut import cli
from coopcut.io import SUFFIXES
from coopcut.plugin import launch
from coopcut.samples import SAMPLES


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit, match="1"):
        cli.main(["gui", *arguments])
    return capsys.readouterr().err


def test_without_the_gui_extra_it_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setattr(launch, "find_spec", lambda _: None)
    assert 'pip install ".[gui]"' in refusal(capsys)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems always have a display.")
def test_without_a_display_it_says_so(monkeypatch, capsys):
    monkeypatch.setattr(launch, "find_spec", lambda _: True)
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    assert "no display" in refusal(capsys)


def test_where_qt_would_abort_it_says_so(qapp, monkeypatch, capsys):
    monkeypatch.setenv("QT_QPA_PLATFORM", "missing")
    assert "Qt cannot start" in refusal(capsys)


def test_strokes_need_an_image(capsys):
    assert "needs an image" in refusal(capsys, "--scribbles", "strokes.png")


def test_gui_opens_a_file_with_its_strokes(make_napari_viewer, qtbot, monkeypatch, scene, tmp_path):
    viewer = make_napari_viewer()
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("napari.Viewer", lambda **_: viewer)
    monkeypatch.setattr("napari.run", lambda: None)
    tifffile.imwrite(image := tmp_path / "a.tif", scene.image)
    tifffile.imwrite(strokes := tmp_path / "b.tif", scene.strokes)
    with pytest.raises(SystemExit, match="0"):
        cli.main(["gui", str(image), "--scribbles", str(strokes), "--spacing", "2,2"])
    (widget,) = viewer.window.dock_widgets.values()
    qtbot.waitUntil(lambda: widget.session.is_idle, timeout=300_000)
    assert scene.matches(viewer.layers["segmentation"].data, scene.first)
    assert tuple(viewer.layers["segmentation"].scale) == (2, 2)


def test_the_manifest_lists_segment_in_its_menu_and_every_sample():
    npe2 = pytest.importorskip("npe2", reason="napari is not installed.")
    listed = npe2.PluginManifest.from_distribution("napari-coopcut").contributions
    assert "napari-coopcut.segment" in [it.command for it in listed.menus["napari/layers/segment"]]
    assert [it.key for it in listed.sample_data] == list(SAMPLES)


def test_each_sample_opens_with_its_strokes_adopted(desk):
    desk.session.live.is_on = False
    for name, make in SAMPLES.items():
        desk.viewer.open_sample("napari-coopcut", name)
        desk.wait()
        sample, request = make(), desk.session.request()
        assert np.array_equal(request.strokes, sample.scribbles)
        assert np.array_equal(request.read(), sample.image)
        assert request.layout["spacing"] == (sample.spacing or (1, 1))


def test_the_reader_takes_every_format_but_ordinary_pictures(desk):
    import npe2

    def readers(suffix):
        found = npe2.PluginManager.instance().iter_compatible_readers(f"a{suffix}")
        return {reader.plugin_name for reader in found}

    for suffix in (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".npy"):
        assert readers(suffix) == {"napari"}
    assert all(readers(suffix) for suffix in SUFFIXES)
    assert "napari-coopcut" in readers(".nii.gz") & readers(".czi")


@pytest.mark.parametrize("plugin", [None, "napari"])
@pytest.mark.parametrize("name", ["labels.tif", "labels"])
def test_napari_saves_other_layers_as_it_does_without_the_plugin(desk, tmp_path, plugin, name):
    labels = np.tile(np.arange(64, dtype=np.int32).reshape(8, 8) // 16 - 1, (2, 2, 2, 1, 1))
    desk.viewer.add_labels(labels).save(str(tmp_path / name), plugin=plugin)
    assert np.array_equal(tifffile.imread(tmp_path / "labels.tif"), labels)


def test_a_dicom_series_opens_from_its_folder(desk, tmp_path):
    itk = pytest.importorskip("SimpleITK")
    volume = np.random.default_rng(0).integers(1, 900, (4, 20, 20), np.int16)
    writer = itk.ImageFileWriter()
    writer.KeepOriginalImageUIDOn()
    for index, plane in enumerate(volume):
        piece = itk.GetImageFromArray(plane)
        tags = {"0008|0060": "CT", "0020|000e": "1.2.3.4", "0008|0018": f"1.2.3.4.{index}"}
        tags |= {"0020|0032": rf"0\0\{2 * index}", "0020|0037": r"1\0\0\0\1\0"}
        for key, value in tags.items():
            piece.SetMetaData(key, value)
        writer.SetFileName(str(tmp_path / f"{index}.dcm"))
        writer.Execute(piece)
    (layer,) = desk.viewer.open(tmp_path, plugin="napari-coopcut")
    assert np.array_equal(layer.data, volume)
    assert layer.scale[0] == 2
