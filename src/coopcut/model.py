"""What is learned on some images and applied to others, and its file."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from coopcut import archive, color
from coopcut.boundary import EdgeModel
from coopcut.errors import InputError
from coopcut.files import PathLike
from coopcut.numerics.grid import Grid
from coopcut.pipeline.intensity import IntensityScale
from coopcut.pipeline.layout import Layout
from coopcut.settings import Settings
from coopcut.unary.appearance import appearance_model
from coopcut.unary.colour_only import ColourTerm
from coopcut.unary.recogniser import Recogniser
from coopcut.unary.sketch import BACKGROUND, FIRST_OBJECT

if TYPE_CHECKING:
    from coopcut.color import Correction

KIND = "model"
# A model was fitted under these, so they cannot change when it is applied.
TAUGHT_SETTINGS = ("preset", "unary", "groups", "grouping")


@dataclass(frozen=True, eq=False)
class Model:
    """Finds everything like the objects that it was taught. `coopcut.train` makes one.

    Attributes
    ----------
    settings
        The defaults wherever the model is applied.
    objects
        The values that its objects have in a mask.
    ndim, side
        The training images' dimensions and usual side, at which smoothness keeps its meaning.
    """

    settings: Settings
    objects: tuple[int, ...]
    has_background: bool
    ndim: int
    side: float
    scale: IntensityScale
    edge_model: EdgeModel
    term: Recogniser | ColourTerm
    correction: "Correction | None" = None

    @property
    def channels(self) -> int:
        return len(self.scale.low)

    def rows_of(self, objects: tuple[int, ...]) -> list[int | None]:
        """Return the place of each of these objects in the model's odds, or None."""
        return [self.objects.index(it) if it in self.objects else None for it in objects]

    def check_fits(self, layout: Layout) -> None:
        def kind(ndim: int, channels: int) -> str:
            return f"{ndim}-D with {channels} channel{'s' * (channels > 1)}"

        if (layout.grid.ndim, layout.channels) != (self.ndim, self.channels):
            raise InputError(
                f"The model was trained on images that are {kind(self.ndim, self.channels)}, but "
                f"this one is {kind(layout.grid.ndim, layout.channels)}. Check the channel axis, "
                "or train a model on images like this one."
            )

    def check_settings(self, settings: Settings) -> None:
        for name in TAUGHT_SETTINGS:
            if getattr(settings, name) != (taught := getattr(self.settings, name)):
                raise InputError(
                    f"The model was trained with {name}={taught!r}. Train it again to change that."
                )

    def save(self, path: PathLike) -> None:
        """Write one file of arrays and JSON. A file already there is replaced."""
        scale = {name: array for name, array in vars(self.scale).items() if array is not None}
        folders = {
            "scale": scale,
            "edges": {"centres": self.edge_model.centres},
            "term": self.term.to_arrays(),
            "correction": self.correction.to_arrays() if self.correction else {},
        }
        meta = {
            "settings": self.settings.model_dump(),
            "objects": self.objects,
            "has_background": self.has_background,
            "ndim": self.ndim,
            "side": self.side,
            "sigma": self.edge_model.sigma,
        }
        arrays = {
            f"{folder}/{name}": array
            for folder, contents in folders.items()
            for name, array in contents.items()
        }
        archive.save(path, KIND, meta, arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        meta, arrays = archive.load(path, KIND)
        try:
            model = cls._of(meta, arrays)
            model._try_out()
        except (LookupError, TypeError, ValueError, ArithmeticError) as error:
            raise InputError(
                f"{path} is damaged, or is from a newer coopcut ({error}). "
                "Upgrade napari-coopcut, or train the model again."
            ) from error
        return model

    @classmethod
    def _of(cls, meta: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        if not all(
            np.isfinite(array).all() for array in arrays.values() if array.dtype.kind == "f"
        ):
            raise ValueError("it holds NaN or infinity")
        settings, objects = Settings.of(**meta["settings"]), tuple(map(int, meta["objects"]))
        has_background = bool(meta["has_background"])
        marks = range(BACKGROUND if has_background else FIRST_OBJECT, FIRST_OBJECT + len(objects))
        kind = ColourTerm if settings.preset == "paper" else Recogniser
        centres = np.ascontiguousarray(arrays["edges/centres"], np.float32)
        correction = archive.folder(arrays, "correction")
        return cls(
            settings,
            objects,
            has_background,
            int(meta["ndim"]),
            float(meta["side"]),
            IntensityScale(**archive.folder(arrays, "scale")),
            EdgeModel(float(meta["sigma"]), centres, settings.grouping == "log-ratio"),
            kind.from_arrays(
                archive.folder(arrays, "term"), appearance_model(settings.unary), marks
            ),
            color.Correction.from_arrays(correction) if correction else None,
        )

    def _try_out(self) -> None:
        """Raise here, and not on every image, if the parts do not fit each other."""
        grid = Grid((1, 2, 2))
        colours = self.scale.apply(np.zeros((*grid.shape, self.channels)))
        if self.edge_model.centres.shape[1:] != (len(colours),):
            raise ValueError("its edge groups are for other channels")
        if not (self.side > 0 and self.edge_model.sigma > 0 and min(self.objects) > 0):
            raise ValueError("a size or a label is not positive")
        self.term.odds(colours, grid, grid.whole)
