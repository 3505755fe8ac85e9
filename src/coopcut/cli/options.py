"""Options that several commands share, with a flag for each setting and choice in measuring."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer

from coopcut._shared.errors import InputError
from coopcut.io.settings_file import may_be_none, parse_settings, read_settings
from coopcut.measure.export.names import EXPORTS
from coopcut.measure.options import MeasureOptions
from coopcut.settings import MAIN_SETTINGS, Settings

Command = Callable[..., None]

FILES, MEASURING = "Reading files", "Measuring"
# The type of each flag, how the help shows its value, and the help.
READING_FLAGS: dict[str, tuple[Any, str | None, str]] = {
    "spacing": (
        str,
        '"[Z,]Y,X [UNIT]"',
        'The pixel size along each axis, in place of the file\'s, as in "2,0.5,0.5 um".',
    ),
    "channel_axis": (
        str,
        "AXIS|none",
        "The axis that holds channels (0 is the first, -1 the last), in place of the file's.",
    ),
    "orientation": (
        Literal["stored", "upright"],
        None,
        "How a photo with an EXIF rotation was shown when the strokes were painted: "
        "stored (napari, ImageJ) or upright (photo editors).",
    ),
    "scene": (
        str,
        "NAME|NUMBER",
        "The one image to take from a file of several scenes or positions, counted from 0.",
    ),
    "stack": (
        Literal["depth", "time"],
        None,
        "Take a folder's files as the slices of one volume, or the frames of one series.",
    ),
    "channels": (
        str,
        "NAME,NAME,...",
        "Join files of one channel each, whose names differ by these words, as in DAPI,GFP.",
    ),
    "object_is": (
        str,
        "LABELS",
        "What marks the object in masks or strokes that can be read two ways: numbers, "
        "black, white, a colour, a segment's name, or all.",
    ),
}
METAVARS = {
    "per": "CLASS",
    "class_names": "LABEL=NAME,...",
    "diameter_classes": "D1,D2,...",
    "sholl_step": "NUMBER",
}
SWITCHES = {"each_piece": "--each-piece/--each-label", "drop_border": "--drop-border"}
ColorMap = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A colour map to apply first.", rich_help_panel=FILES),
]
Reference = Annotated[
    Path | None,
    typer.Option(
        metavar="IMAGE", help="An image whose colours to match first.", rich_help_panel=FILES
    ),
]
Export = Annotated[
    list[str] | None,
    typer.Option(metavar="KINDS", help=f"Also write for other tools: {', '.join(EXPORTS)}."),
]


def with_flags(
    command: Command, name: str, flags: list[inspect.Parameter], gather: Callable[..., Any]
) -> Command:
    """Put flags in place of a command's parameter, which gets `gather` of those that are given.

    A flag whose name the command uses for a parameter of its own is left out.
    """
    own = dict(inspect.signature(command, eval_str=True).parameters)
    del own[name]
    flags = [flag for flag in flags if flag.name not in own]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        values = {flag.name: arguments.pop(flag.name, None) for flag in flags}
        given = {key: value for key, value in values.items() if value is not None}
        command(**arguments, **{name: gather(**given)})

    parameters = [*own.values(), *flags]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def with_reading(*names: str) -> Callable[[Command], Command]:
    """Give a command these `READING_FLAGS`. Its parameter `reading` gets the library's keywords."""
    flags = []
    for name in names:
        kind, metavar, text = READING_FLAGS[name]
        flags.append(_flag(name, kind, text, FILES, metavar))
    return lambda command: with_flags(command, "reading", flags, _reading)


def with_settings(command: Command) -> Command:
    """Give a command `--settings FILE.toml` and a flag for each setting.

    The command takes a parameter `settings: dict[str, Any]`. It gets only what the user gave, so
    that a model's or a preset's defaults hold. Flags override the file.
    """
    text = "Settings from a file. Flags override it."
    flags = [_flag("settings_file", Path, text, "Settings", "FILE.toml", "--settings")]
    flags += map(_setting_flag, dict.fromkeys([*MAIN_SETTINGS, *Settings.model_fields]))
    return with_flags(command, "settings", flags, _settings)


def _settings(settings_file: Path | None = None, **flags: Any) -> dict[str, Any]:
    return parse_settings((read_settings(settings_file) if settings_file else {}) | flags)


def with_measuring(command: Command) -> Command:
    """Give a command a flag for each field of `MeasureOptions`, and for the files it may take.

    The command takes a parameter `measuring: dict[str, Any]`, which gets what the user gave.
    """
    flags = [
        _flag(name, bool, field.description, MEASURING, None, SWITCHES[name])
        if name in SWITCHES
        else _flag(name, str, field.description, MEASURING, METAVARS.get(name))
        for name, field in MeasureOptions.model_fields.items()
    ]
    where = "Measure only in the lit field, a mask or ROI, or a folder with one for each image."
    usual = "the lit field if a camera's round rim bounds it"
    masks = "Masks of a further class, which may overlap these. Repeat it for more."
    images = "Further images to measure in the objects. Repeat it for more."
    flags += [
        _flag("region", str, where, MEASURING, "lit|whole|PATH", show_default=usual),
        _flag("other_masks", list[str], masks, MEASURING, "[NAME=]PATH", "--other-mask"),
        _flag("intensities", list[str], images, MEASURING, "[NAME=]PATH"),
    ]
    return with_flags(command, "measuring", flags, dict)


def _flag(
    name: str,
    kind: Any,
    text: str | None,
    panel: str,
    metavar: str | None,
    *spellings: str,
    **more: Any,
) -> inspect.Parameter:
    option = typer.Option(*spellings, metavar=metavar, help=text, rich_help_panel=panel, **more)
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _setting_flag(name: str) -> inspect.Parameter:
    field = Settings.model_fields[name]
    kind: Any = field.annotation
    metavar = None
    if kind is not bool:
        plain = "NAME" if kind is str else "NUMBER"
        choices = get_args(kind) if get_origin(kind) is Literal else [plain]
        metavar = "|".join(map(str, choices)) + ("|none" if may_be_none(name) else "")
        # Settings converts and checks the text, so a flag and a file give the same messages.
        kind = str
    panel, usual = "Settings" if name in MAIN_SETTINGS else "Advanced", str(field.default).lower()
    return _flag(name, kind, field.description, panel, metavar, show_default=usual)


def _parse_channel_axis(text: str | None) -> int | Literal["auto"] | None:
    if text is None:
        return "auto"
    try:
        return None if text.lower() == "none" else int(text)
    except ValueError:
        raise InputError(
            f"--channel-axis cannot be {text!r}. Give an axis, such as 0 or -1, or none."
        ) from None


def parse_box(text: str | None) -> tuple[slice, ...] | None:
    if text is None:
        return None
    try:
        ranges = [part.split(":") for part in text.split(",")]
        return tuple(slice(int(a) if a else None, int(b) if b else None) for a, b in ranges)
    except ValueError:
        raise InputError(
            f"--box cannot be {text!r}. Give start:stop for each axis, rows before columns, "
            "as in 40:300,25:410."
        ) from None


def _reading(**given: Any) -> dict[str, Any]:
    """Turn the "Reading files" flags into the library's keywords."""
    from coopcut.io.units import parse_spacing

    if "spacing" in given:
        parse_spacing(given["spacing"])  # A mistake is refused once, and not for each file.
    return given | {"channel_axis": _parse_channel_axis(given.get("channel_axis"))}


def load_colors(
    color_map: Path | None, reference: Path | None, reading: dict[str, Any]
) -> dict[str, Any]:
    """Turn `--color-map` and `--reference` into the library's keywords."""
    from coopcut import color, io

    loaded: dict[str, Any] = {}
    if color_map is not None:
        loaded["color_map"] = color.load_map(color_map)
    if reference is not None:
        case = io.read_case(reference, channel_axis=reading["channel_axis"])
        loaded["reference"] = case.image.channels_last
    return loaded
