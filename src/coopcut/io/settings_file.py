"""Settings as a TOML file: one `name = value` a line."""

import json
import tomllib
from pathlib import Path
from typing import Any, get_args

from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike
from coopcut.settings import Settings


def read_settings(path: PathLike) -> dict[str, Any]:
    """Return the settings that a file names, and only those, as arguments to `segment`."""
    try:
        table = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the settings file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Write one setting a line, as in "
            'smoothness = 12.5 or find = "alike".'
        ) from None
    # Names may be spelled as their flags are.
    given = {name.replace("-", "_"): value for name, value in table.items()}
    try:
        if len(given) < len(table):
            raise InputError("A setting is given twice, with - and with _. Remove one.")
        return parse_settings(given)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse_settings(given: dict[str, Any]) -> dict[str, Any]:
    """Check and convert typed values. TOML and flags have no null, so "none" stands for it."""
    values = {
        name: None if may_be_none(name) and str(value).lower() == "none" else value
        for name, value in given.items()
    }
    settings = Settings.of(**values)
    return {name: getattr(settings, name) for name in values}


def may_be_none(name: str) -> bool:
    field = Settings.model_fields.get(name)
    return field is not None and type(None) in get_args(field.annotation)


def format_settings(settings: Settings, omitted: set[str] | None = None) -> str:
    """Return every setting as the text of a file that `read_settings` reads."""
    return "".join(
        f"{name} = {json.dumps('none' if value is None else value)}\n"
        for name, value in settings.model_dump(exclude=omitted).items()
    )
