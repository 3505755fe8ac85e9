"""Finding a folder's images, and pairing them by stem with the files drawn on them."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike
from coopcut.io.formats import FORMAT_NAMES, split_name

# A folder that holds this file is the output of a run.
RUN_RECORD = ".coopcut-run.sqlite"


@dataclass(frozen=True)
class Pair:
    """An image, and its partner from each other folder that has one.

    `name` and `stem` are its path below the folder, with and without the extension.
    """

    name: str
    stem: str
    image: Path
    partners: dict[str, Path] = field(default_factory=dict)


@dataclass(frozen=True)
class Pairing:
    """The usable pairs in order of name, and a (name, message) for each file left over."""

    pairs: list[Pair]
    problems: list[tuple[str, str]]


def is_folder(path: PathLike) -> bool:
    """Whether this is a folder of images. A Zarr is one image."""
    return Path(path).is_dir() and not split_name(path)[1].endswith(".zarr")


def find_images(folder: PathLike, skip: Iterable[PathLike] = ()) -> list[Path]:
    """List the images in a folder and below, passing over hidden files and earlier runs' masks."""
    if not is_folder(folder):
        raise InputError(f"There is no folder at {folder}.")
    return list(_walk(Path(folder), {Path(folder).resolve(), *(Path(it).resolve() for it in skip)}))


def pair_folders(
    images: PathLike, *, skip: Iterable[PathLike] = (), **others: PathLike | None
) -> Pairing:
    """Pair images with the files of the same stem and subfolder, ignoring case.

    Each keyword names a role and its folder, as in `pair_folders("raw", scribbles="strokes")`.
    For a single image, each may be a file or a folder.
    """
    given = {role: Path(path) for role, path in others.items() if path is not None}
    if not is_folder(images):
        return _pair_one(Path(images), given)
    for role, folder in given.items():
        if not is_folder(folder):
            raise InputError(f"{images} is a folder, so {role} must be one too. {folder} is not.")
        if folder.samefile(images):
            raise InputError(
                f"Keep the {role} in a folder of their own, named as their images are."
            )
    skip = [images, *given.values(), *skip]
    found = _by_stem(Path(images), skip)
    if not found:
        raise InputError(f"There are no images in {images}. coopcut reads {FORMAT_NAMES}.")
    drawn = {role: _by_stem(folder, skip) for role, folder in given.items()}

    pairing = Pairing([], [])
    for key, paths in found.items():
        partners = {role: files[key] for role, files in drawn.items() if key in files}
        clash = next((it for it in (paths, *partners.values()) if len(it) > 1), None)
        for path in paths:
            name = path.relative_to(images)
            if clash:
                pairing.problems.append((name.as_posix(), _clash(clash)))
            else:
                only = {role: files[0] for role, files in partners.items()}
                pairing.pairs.append(Pair(name.as_posix(), _stem(name), path, only))
    for role, files in drawn.items():
        for path in (path for key, paths in files.items() if key not in found for path in paths):
            message = f"No image has the stem of {path}. Rename it after its image, or move it."
            pairing.problems.append((path.relative_to(given[role]).as_posix(), message))
    return pairing


def _pair_one(image: Path, given: dict[str, Path]) -> Pairing:
    if not image.exists():
        raise InputError(f"There is no file or folder at {image}.")
    stem = split_name(image)[0]
    partners = {}
    for role, path in given.items():
        files = _by_stem(path, []).get(_key(stem), []) if is_folder(path) else [path]
        if len(files) != 1:
            raise InputError(_clash(files) if files else f"{path} has no file named {stem}.")
        partners[role] = files[0]
    return Pairing([Pair(image.name, stem, image, partners)], [])


def _walk(folder: Path, barred: set[Path]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if not is_folder(path):
            if split_name(path)[1]:
                yield path
        elif path.resolve() not in barred and not (path / RUN_RECORD).exists():
            # A link may lead back to a folder above it.
            yield from _walk(path, barred | {path.resolve()})


def _by_stem(folder: Path, skip: Iterable[PathLike]) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {}
    for path in find_images(folder, skip):
        files.setdefault(_key(_stem(path.relative_to(folder))), []).append(path)
    return files


def _stem(name: Path) -> str:
    return (name.parent / split_name(name)[0]).as_posix()


def _key(stem: str) -> str:
    # macOS spells accents in its own way, and it and Windows ignore case.
    return unicodedata.normalize("NFC", stem).casefold()


def _clash(paths: list[Path]) -> str:
    return f"{' and '.join(map(str, paths))} have the same stem. Rename or move all but one."
