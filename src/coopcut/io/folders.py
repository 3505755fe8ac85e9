"""Pairing images with the files drawn on them, by name."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike
from coopcut.io import outlines
from coopcut.io.formats import FORMAT_NAMES, RAW_FAMILIES, SUFFIXES, locate, split_name, try_listing
from coopcut.io.formats.channels import ChannelNames, joined_name, parse_names
from coopcut.io.formats.slices import Stack
from coopcut.io.images import with_scene
from coopcut.io.listing import Listing, is_folder, list_folder

# What Cellpose, ilastik, Labkit, ImageJ and people add to an image's name to name its labels.
_WORD = (
    r"(?:cp[ _-])?masks?|labels?|seg|segmentation|simple[ _]segmentation|object[ _]identities"
    r"|probabilities|probability[ _]map|probs?|predictions?|pred|gt|truth|ground[ _-]?truth"
    r"|scribbles?|strokes?|trimap|annotations?|roiset|rois?"
)
_ENDING = re.compile(rf"(?:-data)?[ _.-]+(?:{_WORD})$")
_BEGINNING = re.compile(rf"(?:^|(?<=/))(?:{_WORD})[ _.-]+(?=[^/]+$)")


@dataclass(frozen=True)
class Pair:
    """An image, and its partner from each other folder that has one.

    Attributes
    ----------
    name, stem
        Its path below the folder, with and without the extension. One of a file's several images
        is named as if the file were a folder.
    image
        The path to read it from.
    partners
        The path for each role.
    """

    name: str
    stem: str
    image: Path
    partners: dict[str, Path] = field(default_factory=dict)


@dataclass(frozen=True)
class Pairing:
    """What `pair_folders` found.

    Attributes
    ----------
    pairs
        The usable pairs, in order of name.
    problems
        A (name, message) for each image or partner that is left over.
    passed_over
        The name of every other file among the images.
    """

    pairs: list[Pair]
    problems: list[tuple[str, str]] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)


def pair_folders(
    images: PathLike,
    *,
    skip: Iterable[PathLike] = (),
    scene: str | int | None = None,
    stack: Stack | None = None,
    channels: ChannelNames = None,
    **others: PathLike | None,
) -> Pairing:
    """Pair images with the files of the same stem and subfolder, ignoring case.

    A partner's stem may also have a word such as `_masks` after or before it.

    Parameters
    ----------
    images
        A folder, or one image.
    skip
        Folders to leave out.
    scene
        The one image to take from each file that has several. By default all are taken.
    stack
        Take each folder of slices as one image.
    channels
        The words by which files with one channel each differ, as in "DAPI,GFP". Each set of them
        is one image, whose partners may be named with any of the words or with none.
    **others
        A folder for each role, as in `scribbles="strokes"`. For one image, each may be a file.

    Returns
    -------
    Pairing
        The pairs, and what is left over.
    """
    root = Path(images)
    given = {role: Path(folder) for role, folder in others.items() if folder is not None}
    if not is_folder(root, stack):
        scenes = try_listing(root) if root.exists() and scene is None and channels is None else []
        if len(scenes) > 1:
            return _pair_scenes(root, [image.name for image in scenes], given)
        return Pairing([pair_image(root, scene=scene, stack=stack, channels=channels, **given)])
    for role, folder in given.items():
        if not is_folder(folder):
            raise InputError(f"{images} is a folder, so {role} must be one too. {folder} is not.")
    skip = [root, *given.values(), *skip]
    listing = list_folder(root, skip, stack)
    beside = [role for role, folder in given.items() if folder.samefile(root)]
    own_labels = _take_labels(root, listing, beside)
    found, companions = _images(root, listing.images, scene)
    if not found:
        raise InputError(f"There are no images in {images}. coopcut reads {FORMAT_NAMES}.")

    pairing, aliases = Pairing([]), dict[str, str]()
    if names := parse_names(channels):
        found, aliases, pairing.passed_over[:] = _join_channels(root, found, names)
    keys = {_key(pair.stem) for pair in found}
    drawn: dict[str, dict[str, list[Path]]] = {}
    for role, folder in given.items():
        files = own_labels if role in beside else _label_files(list_folder(folder, skip, stack))
        drawn[role] = {}
        for key, paths in _by_image(folder, files, keys | aliases.keys()).items():
            drawn[role].setdefault(aliases.get(key, key), []).extend(paths)
    namesakes: dict[str, list[Path]] = {}
    for pair in found:
        namesakes.setdefault(_key(pair.stem), []).append(pair.image)
    namesakes = {key: _exports(paths) for key, paths in namesakes.items()}
    for pair in found:
        key = _key(pair.stem)
        if pair.image not in namesakes[key]:
            pairing.passed_over.append(pair.name)
        elif len(namesakes[key]) > 1:
            pairing.problems.append((pair.name, _clash(namesakes[key])))
        else:
            _add(pairing, pair, {role: files.get(key, []) for role, files in drawn.items()})
    for role, by_key in drawn.items():
        strays = (path for key, paths in by_key.items() if key not in keys for path in paths)
        for path in (stray for stray in strays if not outlines.holds(stray)):
            message = f"No image has the stem of {path}. Rename it after its image, or move it."
            pairing.problems.append((path.relative_to(given[role]).as_posix(), message))
    left = (file for file in listing.others if file.resolve() not in companions)
    pairing.passed_over.extend(file.relative_to(root).as_posix() for file in left)
    return pairing


def pair_image(
    image: PathLike,
    *,
    scene: str | int | None = None,
    stack: Stack | None = None,
    channels: ChannelNames = None,
    **others: PathLike | None,
) -> Pair:
    """Pair one image with a file for each role, or with its namesake in a folder."""
    if is_folder(image, stack):
        raise InputError(
            f"{image} is a folder, so the masks need a folder too. If its files are the slices or "
            "frames of one image, give --stack depth or --stack time."
        )
    path = with_scene(image, scene)
    holder, inner = locate(path)
    stem = split_name(holder.absolute())[0]
    stems = [stem] if inner is None else [f"{stem}/{inner}", inner, stem]
    pair = Pair("/".join(filter(None, [holder.absolute().name, inner])), stems[0], path)
    if names := parse_names(channels):
        (pair,), aliases, _ = _join_channels(path.parent, [pair], names)
        stems = [pair.stem, *aliases]
    for role, given in others.items():
        if given is not None:
            files = _partners(Path(given), stems, holder, stack)
            if len(files) != 1:
                raise InputError(_clash(files) if files else f"{given} has no file named {stem}.")
            pair.partners[role] = files[0]
    return pair


def find_partners(folder: Path, stems: Iterable[str]) -> dict[str, list[Path]]:
    """Return a folder's files for each stem. Either name may have a word such as `_masks` too."""
    keys = {stem: [_key(stem), *_without_word(_key(stem))] for stem in stems}
    files = _label_files(list_folder(folder))
    by_key = _by_image(folder, files, {key for own in keys.values() for key in own})
    return {stem: next(filter(None, map(by_key.get, own)), []) for stem, own in keys.items()}


def _pair_scenes(path: Path, scenes: list[str], given: dict[str, Path]) -> Pairing:
    pairing, stem = Pairing([]), split_name(path)[0]
    for role, folder in given.items():
        if not is_folder(folder):
            raise InputError(
                f"{path} holds {len(scenes)} images, so {role} must be a folder with a file for "
                "each. Or choose one with --scene."
            )
    for name in scenes:
        pair = Pair(f"{path.name}/{name}", f"{stem}/{name}", path / name)
        found = {
            role: _partners(source, [pair.stem, name], path, None) for role, source in given.items()
        }
        _add(pairing, pair, found)
    return pairing


def _add(pairing: Pairing, pair: Pair, found: dict[str, list[Path]]) -> None:
    """Add a pair with the file found for each role, or a problem if a role has several."""
    if clash := next((files for files in found.values() if len(files) > 1), None):
        pairing.problems.append((pair.name, _clash(clash)))
    else:
        pair.partners.update({role: files[0] for role, files in found.items() if files})
        pairing.pairs.append(pair)


def _partners(given: Path, stems: list[str], image: Path, stack: Stack | None) -> list[Path]:
    """Return the file itself, or a folder's files for the first of these stems that has any."""
    if not is_folder(given):
        return [given]
    keys = [_key(stem) for stem in stems]
    files = [
        file for file in _label_files(list_folder(given, (), stack)) if not file.samefile(image)
    ]
    by_key = _by_image(given, files, keys)
    slices = [] if is_folder(given, stack) else [given]
    return next((by_key[key] for key in keys if key in by_key), slices)


def _images(root: Path, paths: list[Path], scene: str | int | None) -> tuple[list[Pair], set[Path]]:
    """Return each image in these files once, and the other files that they are stored in."""
    pairs, companions = [], set[Path]()
    # A set of OME-TIFFs is named after its companion file, if it has one.
    for path in sorted(paths, key=lambda file: file.suffix.lower() != ".ome"):
        if path.resolve() in companions:
            continue
        relative, scenes = path.relative_to(root), try_listing(path)
        name, stem = relative.as_posix(), _stem(relative)
        companions.update(file.resolve() for image in scenes for file in image.files)
        if len(scenes) > 1 and scene is not None:
            pairs.append(Pair(f"{name}/{scene}", stem, with_scene(path, scene)))
        elif len(scenes) > 1 or path == root:
            for image in scenes:
                own_name, own_stem = (Path(whole, image.name).as_posix() for whole in (name, stem))
                pairs.append(Pair(own_name, own_stem, path / image.name))
        else:
            pairs.append(Pair(name, stem, path))
    return sorted(pairs, key=lambda pair: Path(pair.name)), companions


def _join_channels(
    root: Path, files: list[Pair], names: list[str]
) -> tuple[list[Pair], dict[str, str], list[str]]:
    """Return the joined images, the image of each file by key, and the names of the other files."""
    joined, aliases, others = dict[str, Pair](), dict[str, str](), list[str]()
    for file in files:
        if (stems := joined_name(file.stem, names)) is None:
            others.append(file.name)
            continue
        name = stems[0] + file.name.removeprefix(file.stem)
        joined[name] = Pair(name, stems[1], root / name)
        aliases[_key(file.stem)] = _key(stems[1])
    if not joined:
        raise InputError(f"No image in {root} has {' or '.join(names)} in its name, in that case.")
    return list(joined.values()), aliases, others


def _take_labels(root: Path, listing: Listing, roles: list[str]) -> list[Path]:
    """Move the label files that lie beside their images out of the listing."""
    if not roles:
        return []
    keys = {path: _key(_stem(path.relative_to(root))) for path in _label_files(listing)}
    of_images = {keys[path] for path in listing.images}
    labels = {
        path: None
        for path, key in keys.items()
        if not of_images.isdisjoint(_without_word(key))
        or (key in of_images and (outlines.holds(path) or split_name(path)[1] == ".seg.nrrd"))
    }
    listing.images[:] = [file for file in listing.images if file not in labels]
    listing.others[:] = [file for file in listing.others if file not in labels]
    if len(roles) > 1 or not labels:
        raise InputError(
            f"Keep the {roles[-1]} in a folder of their own, or name them as in a_masks.tif."
        )
    return list(labels)


def _label_files(listing: Listing) -> list[Path]:
    return [*listing.images, *filter(outlines.holds, listing.others)]


def _by_image(folder: Path, files: list[Path], keys: Collection[str]) -> dict[str, list[Path]]:
    """Group label files by the key of their image, or by their own where they have none."""
    groups: dict[str, list[Path]] = {}
    for path in files:
        own = _key(_stem(path.relative_to(folder)))
        key = next((name for name in (own, *_without_word(own)) if name in keys), own)
        groups.setdefault(key, []).append(path)
    return {key: _exports(paths) for key, paths in groups.items()}


def _exports(namesakes: list[Path]) -> list[Path]:
    """Of an instrument's file or outlines, and what was exported from them, keep the export."""
    exports = [
        path
        for path in namesakes
        if not outlines.holds(path) and SUFFIXES.get(split_name(path)[1]) not in RAW_FAMILIES
    ]
    return exports or namesakes


def _without_word(key: str) -> list[str]:
    shorter = (pattern.sub("", key) for pattern in (_ENDING, _BEGINNING))
    # Some tools keep the image's extension, as in a.tif_mask.png.
    return [_stem(Path(name)) for name in shorter if name != key]


def _stem(name: Path) -> str:
    stem = name.stem if outlines.holds(name) else split_name(name)[0]
    return (name.parent / stem).as_posix()


def _key(stem: str) -> str:
    # macOS spells accents in its own way, and it and Windows ignore case.
    return unicodedata.normalize("NFC", stem).casefold()


def _clash(paths: list[Path]) -> str:
    return f"{' and '.join(map(str, paths))} have the same stem. Rename or move all but one."
