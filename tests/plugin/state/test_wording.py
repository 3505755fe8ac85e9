import re
from pathlib import Path

import pytest

import coopcut
from coopcut import cli
from coopcut.io import write_mask
from coopcut.plugin.state.wording import in_window_words


def test_the_shell_names_its_flag_and_the_window_its_control(desk, scene, photo, capsys):
    strokes = scene.strokes + 3 * (scene.on_second > 0).astype(scene.strokes.dtype)
    write_mask(path := photo.with_name("strokes.tif"), strokes)
    with pytest.raises(SystemExit, match="0"):
        cli.main(["segment", str(photo), f"--scribbles={path}", f"--out={path.parent}/mask.tif"])
    assert "If not, give --labels-are classes." in capsys.readouterr().out
    desk.open(scene.image, strokes)
    assert "If not, set Labels are to classes." in desk.status


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Give the true one with --spacing.", "Give the true one with Pixel size."),
        ("Give --region whole.", "Set Region to whole."),
        ("--per cannot be 4.", "A row for each cannot be 4."),
        ("Run `coopcut segment a--per.tif --out b.zarr`.", None),
    ],
)
def test_flags_become_controls_but_a_command_stays(message, expected):
    assert in_window_words(message) == (expected or message)


def test_no_message_of_the_library_names_a_setting_as_the_window_does():
    titles = "|".join(field.title for field in coopcut.Settings.model_fields.values())
    package = Path(coopcut.__file__).parent
    for path in set(package.rglob("*.py")) - set(package.glob("plugin/**/*.py")):
        assert not re.search(rf'"[^"\n]*\w ({titles})\b', path.read_text("utf-8")), path
