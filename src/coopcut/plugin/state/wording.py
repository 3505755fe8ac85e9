"""The library's messages name the command's flags. The window names its own controls instead."""

import re

from coopcut.measure.options import MeasureOptions
from coopcut.settings import Settings

FIELDS = MeasureOptions.model_fields | Settings.model_fields
CONTROLS = {name.replace("_", "-"): field.title for name, field in FIELDS.items()} | {
    "channel-axis": "Axes",
    "class-names": "Object label",
    "initial": "a layer to Refine",
    "object-is": "The object is",
    "out": "Folder for the masks",
    "per": "A row for each",
    "reference": "the Colour widget",
    "region": "Region",
    "spacing": "Pixel size",
}
# A whole command, in backticks, is for the shell and stays as it is.
_FLAG = re.compile(r"`[^`]*`|(?P<verb>\b[Gg]ive )?(?<!\S)--(?P<flag>[a-z-]+)(?P<value> (?=\w))?")


def in_window_words(message: str) -> str:
    """Turn "give --find alike" into "set Find to alike", and "--spacing" into "Pixel size"."""

    def control(found: re.Match[str]) -> str:
        if (title := CONTROLS.get(found["flag"])) is None:
            return found[0]
        verb = {None: "", "give ": "set ", "Give ": "Set "}[found["verb"]]
        return verb + title + (" to " if verb and found["value"] else found["value"] or "")

    return _FLAG.sub(control, message)
