"""What a run is asked to measure, with the other files that this takes."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

import coopcut
from coopcut import io
from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike
from coopcut._shared.progress import Monitor
from coopcut._shared.wording import listed
from coopcut.io.folders import find_partners
from coopcut.io.listing import is_folder
from coopcut.measure.classes import Classes
from coopcut.measure.export.names import TABLE_KINDS, parse_kinds
from coopcut.measure.options import REGION_KINDS, MeasureOptions
from coopcut.runs.version import installed_version

if TYPE_CHECKING:
    from coopcut.measure.image_table import ImageMeasurements

NamedPaths = Mapping[str, PathLike] | Sequence[PathLike] | PathLike


@dataclass(frozen=True, eq=False)
class MeasureRequest:
    """The paths may be folders, until `for_images` has picked each image's own files.

    `mask_name` is the name of the main mask's class, where there are other masks too.
    """

    options: MeasureOptions = field(default_factory=MeasureOptions)
    region: str | Path | np.ndarray = "auto"
    other_masks: dict[str, Path] = field(default_factory=dict)
    intensities: dict[str, Path] = field(default_factory=dict)
    mask_name: str = "mask"

    @classmethod
    def take(cls, keywords: dict[str, Any], masks: PathLike) -> Self:
        """Remove from a caller's keywords those that say how to measure these masks."""
        options = {
            name: keywords.pop(name) for name in MeasureOptions.model_fields if name in keywords
        }
        region = keywords.pop("region", None)
        if region is None:
            region = "auto"
        elif not isinstance(region, np.ndarray) and region not in REGION_KINDS:
            region = _existing(region, "Give lit, whole, a mask or a folder as the region.")
        others, intensities = (
            _named(keywords.pop(key, ())) for key in ("other_masks", "intensities")
        )
        if (name := _name_of(masks)) in others:
            raise InputError(f"Two masks are called {name!r}. Name the other one, as NAME=PATH.")
        return cls(MeasureOptions.of(**options), region, others, intensities, name)

    @property
    def files(self) -> list[Path]:
        region = [self.region] if isinstance(self.region, Path) else []
        return [*region, *self.other_masks.values(), *self.intensities.values()]

    def for_images(self, pairs: Sequence[io.Pair]) -> Callable[[io.Pair], "MeasureRequest"]:
        """Return a function that gives each image's request, or refuses it for want of a file."""
        stems = [pair.stem for pair in pairs]
        found = {path: find_partners(path, stems) for path in self.files if is_folder(path)}
        for path in (*self.other_masks.values(), *self.intensities.values()):
            if path not in found and len(pairs) > 1:
                raise InputError(f"{path} is one file. Give a folder, with a file for each image.")

        def request_for(pair: io.Pair) -> MeasureRequest:
            def own(path: Path) -> Path:
                files = found[path].get(pair.stem, []) if path in found else [path]
                if len(files) != 1:
                    amount = "several files" if files else "no file"
                    raise InputError(f"{path} has {amount} named after {pair.name}. It needs one.")
                return files[0]

            return replace(
                self,
                region=own(self.region) if isinstance(self.region, Path) else self.region,
                other_masks={name: own(path) for name, path in self.other_masks.items()},
                intensities={name: own(path) for name, path in self.intensities.items()},
            )

        return request_for

    def for_image(self, pair: io.Pair) -> "MeasureRequest":
        return self.for_images([pair])(pair)

    def check_class_is_named(self) -> None:
        """Refuse a `per` that no new mask could have, before any image is segmented."""
        per, names = self.options.per, [*self.options.class_names.values()]
        if self.other_masks:
            names = [*(names or [self.mask_name]), *self.other_masks]
        if per and not per.isdecimal() and per.casefold() not in map(str.casefold, names):
            choices = f"Choose from {listed(names)}, or give" if names else "Give"
            raise InputError(
                f"--per cannot be {per!r}: no class has that name. {choices} a class's number, "
                f"or name one as in --class-names 2={per}."
            )

    def exports(self, kinds: str | Iterable[str], for_one: bool = False) -> tuple[str, ...]:
        """Return the kinds to export. Asking how to measure one image asks for its tables."""
        kinds = parse_kinds(kinds)
        if "sholl" in kinds and not self.options.sholl_step:
            raise InputError("Sholl profiles need --per and --sholl-step.")
        is_region = not isinstance(self.region, str) or self.region != "auto"
        is_asked = is_region or self.files or self.options.per or self.options.diameter_classes
        if for_one and is_asked and not set(kinds) & set(TABLE_KINDS):
            kinds += ("objects", "summary")
        return parse_kinds([*kinds, "sholl"]) if for_one and self.options.sholl_step else kinds

    def described(self, keyword: str) -> object:
        """Return what a keyword was given, without saying where any folder is."""
        if keyword != "region":
            return [f"{name}={path.name}" for name, path in getattr(self, keyword).items()]
        return self.region.name if isinstance(self.region, Path) else self.region

    def key(self, digest: Callable[[Path], str]) -> list[object]:
        """Return all that decides an image's tables, apart from its mask and its pixels."""
        names = [self.mask_name, *self.other_masks] if self.other_masks else []
        region = None if isinstance(self.region, Path) else self.region
        contents = [digest(path) for path in self.files]
        made_by = installed_version()
        return [self.options.model_dump(), region, names, [*self.intensities], contents, made_by]

    def measure(
        self,
        labels: np.ndarray,
        image: io.Image,
        name: str,
        classes: Classes | None,
        monitor: Monitor | None = None,
        has_pixels: bool = True,
    ) -> "ImageMeasurements":
        """Measure one image's mask. Without `has_pixels`, the image gives only its geometry."""
        others = {name: io.read_mask(path, image) for name, path in self.other_masks.items()}
        return coopcut.measure.measure_image(
            {self.mask_name: labels} | others,
            image if has_pixels else image.geometry,
            name,
            classes=classes,
            intensities={
                name: picture.data for name, picture in self.open_intensities(image).items()
            },
            region=self.read_region(image),
            monitor=monitor,
            **dict(self.options),
        )

    def open_intensities(self, image: io.Image) -> dict[str, io.Image]:
        opened = {name: io.open_image(path) for name, path in self.intensities.items()}
        for other in opened.values():
            if other.mask_shape != image.mask_shape:
                raise InputError(
                    f"{other.path} has shape {other.mask_shape}, and {image.path} has shape "
                    f"{image.mask_shape}. Intensities must come from the same field."
                )
        return opened

    def read_region(self, image: io.Image) -> Any:
        """Return a kind of region, or its mask: shaped as the image, or else as one plane."""
        if not isinstance(self.region, Path):
            return self.region
        # One region serves many images, wherever each lies on the stage.
        whole = replace(image, geometry=io.Geometry(image.geometry.axes))
        if len(image.mask_shape) > 2:
            try:
                return io.read_mask(self.region, whole, "all")
            except InputError:
                whole = io.Image(
                    np.broadcast_to(0, image.mask_shape[-2:]), io.Geometry("YX"), image.path
                )
        return io.read_mask(self.region, whole, "all")


def is_own_region(region: object) -> bool:
    """Whether the user has chosen a part of the image to measure."""
    return region is not None and not (isinstance(region, str) and region in ("auto", "whole"))


def _named(given: NamedPaths | None) -> dict[str, Path]:
    """Return paths by name. One may be given as NAME=PATH, or else is named after itself."""
    if isinstance(given, str | os.PathLike):
        given = [given]
    entries: Iterable[tuple[str, PathLike]]
    entries = given.items() if isinstance(given, Mapping) else map(_split, given or ())
    named: dict[str, Path] = {}
    for name, path in entries:
        if name in named:
            raise InputError(f"Two inputs are called {name!r}. Name each one, as NAME=PATH.")
        named[name] = _existing(path, "Give a file, or a folder with one for each image.")
    return named


def _split(entry: PathLike) -> tuple[str, PathLike]:
    name, _, path = os.fspath(entry).partition("=")
    return (name, path) if name and path and not Path(entry).exists() else (_name_of(entry), entry)


def _name_of(path: PathLike) -> str:
    return io.split_name(Path(path).resolve())[0]


def _existing(path: PathLike, advice: str) -> Path:
    if not io.formats.is_on_disk(Path(path)):
        raise InputError(f"There is nothing at {path}. {advice}")
    return Path(path).absolute()  # A worker may have another working directory.
