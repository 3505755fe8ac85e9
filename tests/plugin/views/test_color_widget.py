import numpy as np
import pytest

from coopcut.color import Chart, load_map
from coopcut.plugin.state.actions import color
from coopcut.plugin.views import parts
from coopcut.plugin.views.color_widget import ColorWidget


@pytest.fixture
def widget(show):
    return show(ColorWidget)


def correct(widget, qtbot):
    for step in (widget.session.tick, widget.run.native.click):
        step()
        qtbot.waitUntil(lambda: widget.session.is_idle, timeout=120_000)
    return widget.status.value


def test_a_chart_is_marked_corrected_and_saved(widget, qtbot, tmp_path, monkeypatch):
    assert correct(widget, qtbot) == "Open an image first."
    true = np.kron(Chart.named().colors.clip(0, 1).reshape(4, 6, 3), np.ones((20, 20, 1)))
    photo = np.rint(255 * true * [0.9, 0.7, 0.5]).astype(np.uint8)
    layers = widget.session.viewer.layers
    widget.session.viewer.add_image(photo, name="photo", scale=(2, 2), translate=(50, 9))
    widget.session.tick()
    widget.mark.native.click()
    layers["photo corners"].add([(0, 0), (79, 119), (0, 119)])
    assert "four corners of the chart, not 3" in correct(widget, qtbot)

    layers["photo corners"].add((79, 0))
    assert "ΔE2000" in correct(widget, qtbot)
    corrected = layers["photo corrected"]
    assert np.abs(corrected.data - 255 * true).mean() < 3
    assert np.array_equal(corrected.extent.world, layers["photo"].extent.world)
    assert widget.patches.rowCount() == len(layers["photo ΔE"].data) == 24
    assert float(widget.patches.item(0, 2).text()) < 1 < float(widget.patches.item(0, 1).text())

    monkeypatch.setattr(parts, "ask_to_save", lambda *_: tmp_path / "lamp.colormap")
    widget.save.native.click()
    assert np.array_equal(load_map(tmp_path / "lamp.colormap").apply(photo), corrected.data)


def test_shading_a_reference_and_a_layer_that_goes(widget, qtbot):
    layers, light = widget.session.viewer.layers, np.where(np.indices((90, 120))[1] > 70, 0.5, 1)
    widget.session.viewer.add_image(200 * light, name="slide")
    widget.method.choose(color.SHADING)
    for _ in range(2):
        assert "Straight edges: 1" in correct(widget, qtbot)
    assert len(layers) == 3
    assert layers["slide shading"].data == pytest.approx(light, abs=0.01)
    assert layers["slide corrected"].data == pytest.approx(np.full(light.shape, 200), abs=2)

    widget.method.choose(color.REFERENCE)
    assert "another image" in correct(widget, qtbot)
    dim = widget.session.viewer.add_image(120 * light, name="dim")
    widget.session.tick()
    widget.reference.choose(dim)
    correct(widget, qtbot)
    assert layers["slide corrected"].data == pytest.approx(120 * light, abs=1)

    widget.run.native.click()
    layers.remove("slide")
    qtbot.waitUntil(lambda: widget.session.is_idle)
    assert widget.status.value == "Stopped."
