"""Write settings.md from the definitions: python tools/settings_page.py."""

from pathlib import Path
from typing import Literal, get_args, get_origin

from coopcut.settings import MAIN_SETTINGS, PRESETS, Settings

INTRODUCTION = """# Settings

Each is a keyword of `coopcut.segment`, a key in a `--settings` TOML file, a flag (`thin_parts` is
`--thin-parts`) and a control in the Segment widget. The first four are usually enough.
[Method](method.md) has the formulas.

| Setting | Default | Meaning |
|---|---|---|
"""


def row(name):
    field = Settings.model_fields[name]
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    others = ", ".join(f"`{it}`" for it in choices if it != field.default)
    default = f"`{field.default}`" + f" (or {others})" * bool(others)
    return f"| `{name}` | {default} | {field.description} |\n"


def page():
    rows = "".join(map(row, dict.fromkeys([*MAIN_SETTINGS, *Settings.model_fields])))
    paper = ", ".join(f"`{name}={value!r}`" for name, value in PRESETS["paper"].items())
    return f'{INTRODUCTION}{rows}\n`preset="paper"` changes these defaults: {paper}.\n'


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs/settings.md").write_text(page(), encoding="utf-8")
