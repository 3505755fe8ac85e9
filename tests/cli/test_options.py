import pytest
import typer

from coopcut import InputError, Settings
from coopcut.cli.options import with_settings
from coopcut.io.settings_file import format_settings


def given(*arguments):
    received = {}

    def command(name: str, settings: dict):
        received.update(settings)

    app = typer.Typer()
    app.command()(with_settings(command))
    app(["name", *map(str, arguments)], standalone_mode=False)
    return received


def test_only_what_the_user_gave_is_passed_on():
    assert given() == {}
    assert given("--preset", "paper") == {"preset": "paper"}
    assert given("--thin-parts", "0.5", "--no-shading", "--background", "none") == {
        "thin_parts": 0.5,
        "shading": False,
        "background": None,
    }


def test_flags_override_a_file_saved_on_windows(tmp_path):
    (tmp_path / "s.toml").write_bytes(b"\xef\xbb\xbfsmoothness = 3\r\nthin-parts = 0.25\r\n")
    settings = given("--settings", tmp_path / "s.toml", "--smoothness", "4")
    assert settings == {"smoothness": 4, "thin_parts": 0.25}


def test_written_settings_read_back(tmp_path):
    settings = Settings.of(background=None, preset="paper", threshold=1e-7)
    (tmp_path / "s.toml").write_text(format_settings(settings))
    assert Settings.of(**given("--settings", tmp_path / "s.toml")) == settings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("smothness = 3", "nearest is 'smoothness'"),
        ("smoothness = -1", "'smoothness' cannot be -1"),
        ("smoothness = 1,5", "line 1"),
        ("thin_parts = 1\nthin-parts = 0", "twice"),
    ],
)
def test_a_faulty_file_is_explained(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        given("--settings", tmp_path / "s.toml")
