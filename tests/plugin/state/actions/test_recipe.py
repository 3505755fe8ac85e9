import shlex
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from coopcut import cli
from coopcut._shared.errors import InputError
from coopcut.plugin.state.actions import painting, prompts, recipe


@pytest.mark.parametrize("kind", ["file", "channels and box", "locked"])
def test_the_command_and_the_call_give_the_same_mask(
    desk, scene, photo, tmp_path, monkeypatch, kind
):
    if kind != "channels and box":
        desk.open_file(photo)
    else:
        desk.open(np.stack([scene.image, scene.image[::-1]]), channel_axis=0, scale=(1, 3))
        prompts.draw_box(desk.session).add_rectangles([[4, 3], [17, 24]])
    desk.session.configure(smoothness=3.5, groups=4, find="alike")
    desk.draw(scene.strokes)
    if kind == "locked":
        desk.do(painting.toggle_lock)
        desk.space.scribbles.paint((10, 8), 1)
        desk.wait()
    desk.do(recipe.export_inputs, tmp_path)
    monkeypatch.chdir(tmp_path)
    made = recipe.recipe(desk.session)
    assert (str(photo) in made.arguments) == (kind != "channels and box")
    with pytest.raises(SystemExit, match="0"):
        cli.main(made.arguments)
    assert_array_equal(tifffile.imread("mask.tif"), desk.mask)
    Path("mask.tif").unlink()
    exec(made.python)
    assert_array_equal(tifffile.imread("mask.tif"), desk.mask)
    assert len(shlex.split(made.command)) == 1 + len(made.arguments)
    with pytest.raises(InputError, match="already holds"):
        recipe.export_inputs(desk.session, tmp_path)
