"""Nikon's ND2 and Leica's LIF, whose readers both give named axes."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from coopcut.io.formats.source import StoredImage
from coopcut.io.units import in_seconds

# S is a pixel's samples, and λ and Λ are wavelengths. Any other axis holds separate images.
_LETTERS = {axis: axis for axis in "TZYXC"} | dict.fromkeys("SλΛ", "C")


def open_file(path: Path) -> list[StoredImage]:
    return [_nd2(path)] if path.suffix.lower() == ".nd2" else _lif(path)


def _letters(names: Iterable[str]) -> str:
    return "".join(_LETTERS.get(name, "P") for name in names)


def _nd2(path: Path) -> StoredImage:
    import nd2

    with nd2.ND2File(path) as file:
        source = StoredImage(
            shape=tuple(file.sizes.values()),
            axes=_letters(file.sizes),
            decode=lambda: nd2.imread(path),
            lazy=lambda: nd2.imread(path, dask=True),
            color="rgb" if file.is_rgb else "plain",
        )
        # The oldest files have no such metadata.
        channels = getattr(file.metadata, "channels", None) or []
        source.channel_names = [it.channel.name for it in channels]
        is_known = channels[0].volume.axesCalibrated if channels else (False,) * 3
        sizes = zip("XYZ", file.voxel_size(), is_known, strict=True)
        source.set_sizes({axis: (size, "um") for axis, size, known in sizes if known})
        for loop in file.experiment:
            if loop.type == "XYPosLoop" and all(it.name for it in loop.parameters.points):
                source.position_names = [str(it.name) for it in loop.parameters.points]
        if channels and (frames := file.sizes.get("T", 1)) > 1:
            last = next(n for n, it in enumerate(file.loop_indices) if it["T"] == frames - 1)
            if last < file.attributes.sequenceCount:
                stamps = [file.frame_metadata(it) for it in (0, last)]
                start, end = (it.channels[0].time.relativeTimeMs for it in stamps)  # type: ignore[union-attr]
                source.frame_interval = in_seconds((end - start) / 1000 / (frames - 1), "s")
    return source


def _lif(path: Path) -> list[StoredImage]:
    import liffile

    def read(number: int, out: str | None = None) -> np.ndarray:
        with liffile.LifFile(path) as file:
            return file.images[number].asarray(out=out)

    sources = []
    with liffile.LifFile(path) as file:
        for number, image in enumerate(file.images):
            if image.is_flim or not {"Y", "X"} <= set(image.dims):
                continue
            source = StoredImage(
                shape=tuple(image.shape),
                axes=_letters(image.dims),
                decode=partial(read, number),
                lazy=partial(read, number, "memmap"),
                name=image.path,
                color="rgb" if "S" in image.dims else "plain",
            )
            places = {axis: it for axis, it in image.coords.items() if axis in set("TZYX")}
            steps = {axis: abs(float(it[1] - it[0])) for axis, it in places.items() if len(it) > 1}
            source.frame_interval = in_seconds(steps.pop("T", 0), "s")
            source.set_metres(steps)
            sources.append(source)
    return sources
