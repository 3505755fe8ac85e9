"""The flags that say how to measure, which `segment` and `measure` share."""

import functools

import typer

from coopcut.cli.options import Command, keyword_parameter, with_flags
from coopcut.measure.options import MeasureOptions

PANEL = "Measuring"
METAVARS = {
    "per": "CLASS",
    "class_names": "LABEL=NAME,...",
    "diameter_classes": "D1,D2,...",
    "sholl_step": "NUMBER",
}
FLAGS = {"each_piece": "--each-piece/--each-label", "drop_border": "--drop-border"}


def with_measure_options(command: Command) -> Command:
    """Give a command a flag for each field of `MeasureOptions`, and for the files it may take.

    The command takes a parameter `measuring: dict[str, Any]`, which gets what the user gave.
    """
    option = functools.partial(typer.Option, rich_help_panel=PANEL)
    added = [
        keyword_parameter(
            name,
            bool if name in FLAGS else str,
            option(
                FLAGS.get(name, f"--{name.replace('_', '-')}"),
                help=field.description,
                metavar=METAVARS.get(name),
            ),
        )
        for name, field in MeasureOptions.model_fields.items()
    ]
    region = option(
        metavar="lit|whole|PATH",
        help="Measure only within the lit field, one mask or ROI, or a folder with one for each "
        "image.",
        show_default="the lit field if a camera's round rim bounds it",
    )
    other_mask = option(
        "--other-mask",
        metavar="[NAME=]PATH",
        help="Masks of a further class, which may overlap these. Repeat it for more.",
    )
    intensities = option(
        metavar="[NAME=]PATH", help="Further images to measure in the objects. Repeat it for more."
    )
    added += [
        keyword_parameter("region", str, region),
        keyword_parameter("other_masks", list[str], other_mask),
        keyword_parameter("intensities", list[str], intensities),
    ]
    return with_flags(command, "measuring", added, dict)
