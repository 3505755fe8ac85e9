"""`coopcut color fit` and `coopcut color apply`."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from coopcut._shared.errors import DiskFull, InputError
from coopcut._shared.wording import counted, listed
from coopcut.cli import options
from coopcut.cli.terminal import say

if TYPE_CHECKING:
    from coopcut.color import Chart, ColorFit

command = typer.Typer(no_args_is_help=True, help="Fit colour maps, and correct colour and shading.")

CHART = "From a chart"
CORNERS = '"X,Y X,Y X,Y X,Y"'
Overwrite = Annotated[bool, Option("--overwrite", help="Replace files that are already there.")]


def _chart_option(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel=CHART)


@command.command()
@options.with_reading("channel_axis")
def fit(
    reading: dict[str, Any],
    source: Annotated[
        Path, Argument(help="The image to correct, or a CSV or CGATS table of colour pairs.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", help="The map to write: NAME.colormap, or NAME.cube.")
    ],
    reference: Annotated[
        Path | None, Option(metavar="IMAGE", help="An image whose colours to match.")
    ] = None,
    corners: Annotated[
        str | None, _chart_option(CORNERS, "The chart's four corners, in pixels, in any order.")
    ] = None,
    chart: Annotated[
        str | None,
        _chart_option(
            "NAME|FILE",
            "classic (the default), classic-2005, sg, sg-2005, or a table of Lab or RGB values.",
        ),
    ] = None,
    reference_corners: Annotated[
        str | None, _chart_option(CORNERS, "The same chart's corners in the --reference photo.")
    ] = None,
    grid: Annotated[
        str, _chart_option("ROWSxCOLUMNS", "The layout of a chart from a file or a photo.")
    ] = "4x6",
    vertices: Annotated[
        int | None, Option(min=2, help="For a table: knots on each axis.", show_default="chosen")
    ] = None,
    cube_size: Annotated[int, Option(min=2, max=129, help="Samples a side in a .cube.")] = 33,
    overwrite: Overwrite = False,
) -> None:
    """Fit an invertible colour map from a chart, a reference image, or a table of pairs."""
    from coopcut import color, io

    io.check_output(output, [source, reference, chart], overwrite)
    fitted = None
    is_table = not (corners or reference) and io.split_name(source)[1] not in io.SUFFIXES
    if vertices and not is_table:
        raise InputError("--vertices is for a table of pairs. Leave it out for an image.")
    if not corners and (chart or reference_corners or not (reference or is_table)):
        raise InputError("Mark the chart with --corners, or give just a --reference image.")
    if is_table:
        fitted = color.fit_table(color.read_pairs(source), vertices)
    elif corners:
        wanted = _chart(chart, reference, reference_corners, grid, reading)
        photo = io.read_image(source, **reading).channels_last
        fitted = color.fit_chart(photo, _corners(corners), wanted)
        _print_patches(fitted)
    elif reference:
        images = (io.read_image(path, **reading).channels_last for path in (source, reference))
        color_map = color.fit_reference(*images)
    color_map = fitted.color_map if fitted else color_map
    color.save_map(output, color_map, cube_size)
    say(fitted.summary if fitted else color_map.summary_)
    say(f"Wrote {output}")


@command.command()
@options.with_reading("channel_axis")
def apply(
    reading: dict[str, Any],
    images: Annotated[Path, Argument(help="An image, or a folder of them.")],
    output: Annotated[Path, Option("--output", "-o", help="The image, or folder, to write.")],
    color_map: Annotated[
        Path | None, Option("--color-map", "--map", metavar="FILE", help="A map or a .cube.")
    ] = None,
    inverse: Annotated[bool, Option("--inverse", help="Undo the map.")] = False,
    reference: Annotated[
        Path | None, Option(metavar="IMAGE", help="Match each image to this one's colours.")
    ] = None,
    shading: Annotated[bool, Option("--shading", help="Divide out uneven light.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Write images with their colours, or their shading, corrected."""
    from dataclasses import replace

    from rich.progress import track

    from coopcut import color, io
    from coopcut.io.listing import is_folder
    from coopcut.io.overwriting import Inputs
    from coopcut.io.writing import lossless_suffix

    if not (color_map or reference or shading) or (inverse and not color_map):
        raise InputError("Give --color-map (with or without --inverse), --reference or --shading.")
    loaded = color.load_map(color_map) if color_map else None
    loaded = loaded.inverted() if loaded and inverse else loaded
    wanted = io.read_image(reference, **reading) if reference else None
    is_one_file = not is_folder(images) and bool(io.split_name(output)[1] or output.suffix)
    pairing = None if is_one_file else io.pair_folders(images, skip=[output])
    sources = [pair.image for pair in pairing.pairs] if pairing else [images]
    # Files that cannot be paired are inputs too, and so is all that a later turn will read.
    everything = io.find_images(images, [output]) if is_folder(images) else []
    inputs = Inputs([*sources, *everything, reference, color_map])

    def correct(path: Path, stem: Path | None = None) -> None:
        image = io.read_image(path, **reading)
        target = Path(f"{stem}{lossless_suffix(image)}") if stem else output
        io.check_output(target, inputs, overwrite)
        frames = image.channels_last if image.time_axis == 0 else image.channels_last[None]
        colors = wanted.channels_last if wanted else None
        pixels = color.correct_frames(frames, loaded, colors, shading)
        # Matched numbers mean what the reference's do.
        profile = (wanted and wanted.icc_profile) or image.icc_profile
        corrected = replace(image, data=pixels.reshape(image.data.shape), icc_profile=profile)
        io.write_image(target, corrected)

    if pairing is None:
        correct(images)
        say(f"Wrote {output}")
        return
    if output.resolve() == images.resolve():
        raise InputError("Write the corrected images to another folder than the originals.")
    problems = [message for _, message in pairing.problems]
    for pair in track(pairing.pairs, "Correcting", transient=True, disable=not sys.stdout.isatty()):
        try:
            correct(pair.image, output / pair.stem)
        except DiskFull:
            raise
        except (InputError, OSError) as error:
            problems.append(f"{pair.name}: {error}")
    written = len(pairing.pairs) + len(pairing.problems) - len(problems)
    if pairing.passed_over:
        say(f"Passed over: {listed(pairing.passed_over, 20)}.")
    say(f"Wrote {counted(written, 'image')} to {output}")
    if problems:
        raise InputError("\n".join(["some images were not corrected.", *problems]))


def _corners(text: str) -> list[tuple[float, float]]:
    """Return (row, column) for each x,y."""
    try:
        numbers = [float(part) for part in re.findall(r"[^\s,;()\[\]]+", text)]
    except ValueError:
        numbers = []
    if len(numbers) != 8:
        raise InputError(f"The corners cannot be {text!r}. Give four, as in {CORNERS}.")
    return list(zip(numbers[1::2], numbers[::2], strict=True))


def _chart(
    name: str | None, photo: Path | None, corners: str | None, grid: str, reading: dict[str, Any]
) -> "Chart":
    from coopcut import io
    from coopcut.color import CHARTS, Chart, read_colors

    if not (sides := re.fullmatch(r"(\d+)\s*[xX×,]\s*(\d+)", grid)):
        raise InputError(f"--grid cannot be {grid!r}. Give rows and columns, as in 4x6.")
    layout = int(sides[1]), int(sides[2])
    if photo and corners and not name:
        pixels = io.read_image(photo, **reading).channels_last
        return Chart.from_photo(pixels, _corners(corners), layout)
    if photo or corners:
        raise InputError("Give either --chart, or both --reference and --reference-corners.")
    if name and name not in CHARTS and Path(name).suffix:
        return Chart.of(read_colors(name), layout)
    return Chart.named(name or "classic")


def _print_patches(fitted: "ColorFit") -> None:
    say(f"{'patch':<22}{'before':>8}{'after':>8}")
    for name, before, after in zip(fitted.names, *fitted.errors, strict=True):
        say(f"{name:<22}{before:8.1f}{after:8.1f}")
