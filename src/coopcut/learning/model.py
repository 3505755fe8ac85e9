"""What is learned on some images and applied to others, and its file."""

import io
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from coopcut import color
from coopcut._numerics.grid import Grid
from coopcut._shared import archive
from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike
from coopcut._shared.wording import counted
from coopcut.boundary import EdgeModel
from coopcut.inputs.intensity import IntensityScale
from coopcut.inputs.layout import Layout
from coopcut.inputs.seeds import BACKGROUND, FIRST_OBJECT
from coopcut.learning.acquisition import Acquisition
from coopcut.learning.novelty_detector import NoveltyDetector
from coopcut.settings import Settings
from coopcut.unary.appearance.base import appearance_model
from coopcut.unary.appearance.color_term import ColorTerm
from coopcut.unary.pixel_classifier import PixelClassifier

if TYPE_CHECKING:
    from coopcut.color import Correction
    from coopcut.unary.shape.prior import ShapePrior

KIND = "model"
# A model was fitted under these, so they cannot change when it is applied.
TAUGHT_SETTINGS = ("preset", "unary")


@dataclass(frozen=True, eq=False)
class Model:
    """Finds everything like the objects that it was taught. `coopcut.train` makes one.

    Attributes
    ----------
    settings
        The defaults wherever the model is applied.
    objects
        The values that its objects have in a mask.
    has_background
        False where every pixel belongs to some object.
    ndim, side
        The training images' dimensions and usual side, at which smoothness keeps its meaning.
    term, scale, edge_model, novelty_detector
        What images taught it. A model of shapes alone has none of these, and no objects.
    correction
        The colour map and reference that are applied first.
    shapes
        What masks taught it of the objects' shape, if anything.
    usual_pixels
        The usual object's size, if the masks numbered each one.
    acquisition
        The training images' bit depth and pixel size. Images that differ are refused.
    """

    settings: Settings
    objects: tuple[int, ...]
    has_background: bool
    ndim: int
    side: float | None = None
    scale: IntensityScale | None = None
    edge_model: EdgeModel | None = None
    term: PixelClassifier | ColorTerm | None = None
    correction: "Correction | None" = None
    novelty_detector: NoveltyDetector | None = None
    shapes: "ShapePrior | None" = None
    usual_pixels: float | None = None
    acquisition: Acquisition = field(default_factory=Acquisition)

    @property
    def channels(self) -> int | None:
        return len(self.scale.low) if self.scale else None

    @property
    def taught_settings(self) -> tuple[str, ...]:
        """The settings that cannot change when the model is applied."""
        return (TAUGHT_SETTINGS if self.term else ()) + (("shape_model",) if self.shapes else ())

    def edge_model_for(self, settings: Settings) -> EdgeModel | None:
        """Return the model's edge groups, unless these settings ask for others.

        Parameters
        ----------
        settings
            Those that the model is to be applied with.

        Returns
        -------
        EdgeModel or None
        """
        taught = self.settings.groups, self.settings.grouping
        return self.edge_model if (settings.groups, settings.grouping) == taught else None

    def check_fits(self, layout: Layout) -> None:
        """Refuse an image with other axes or channels than the model learned from.

        Parameters
        ----------
        layout
            The image's grid and channels.
        """

        def kind(ndim: int, channels: int) -> str:
            return f"{ndim}-D with {counted(channels, 'channel')}"

        if self.channels is None:
            if layout.grid.ndim != self.ndim:
                raise InputError(
                    f"The model's shapes are {self.ndim}-D, but this image is "
                    f"{layout.grid.ndim}-D. Check the channel axis, or train on other shapes."
                )
        elif (layout.grid.ndim, layout.channels) != (self.ndim, self.channels):
            raise InputError(
                f"The model was trained on images that are {kind(self.ndim, self.channels)}, but "
                f"this one is {kind(layout.grid.ndim, layout.channels)}. Check the channel axis, "
                "or train a model on images like this one."
            )
        self.acquisition.check_pixel_size(layout.grid)

    def check_intensities(self, ends: np.ndarray) -> None:
        """Refuse an image, given its raw (end, edge, channel) values, that is in other units.

        Parameters
        ----------
        ends : (end, edge, channel)
            Both ends of a sample of the image's edges.
        """
        if self.scale:
            self.acquisition.check_intensities(ends, self.scale)

    def check_settings(self, settings: Settings) -> None:
        """Refuse a change to any of `taught_settings`.

        Parameters
        ----------
        settings
            Those that the model is to be applied with.
        """
        for name in self.taught_settings:
            if getattr(settings, name) != (taught := getattr(self.settings, name)):
                raise InputError(
                    f"The model was trained with {name}={taught!r}. Train it again to change that."
                )

    def save(self, path: PathLike) -> None:
        """Write one file of arrays and JSON. A file already there is replaced.

        Parameters
        ----------
        path
            By custom it ends in .coopcut.
        """
        archive.save(path, KIND, *self._stored())

    def to_bytes(self) -> bytes:
        """Return the content of the file that `save` writes. Equal models give equal bytes."""
        return archive.to_bytes(KIND, *self._stored(), "The model")

    def _stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        parts = {
            "term": self.term,
            "correction": self.correction,
            "familiarity": self.novelty_detector,
            "shapes": self.shapes,
        }
        folders = {name: part.to_arrays() for name, part in parts.items() if part}
        if self.scale and self.edge_model:
            folders["scale"] = self.scale.to_arrays()
            folders["edges"] = {"centres": self.edge_model.centres}
        meta = {
            "settings": self.settings.model_dump(),
            "objects": self.objects,
            "has_background": self.has_background,
            "ndim": self.ndim,
            "side": self.side,
            **self.acquisition.to_meta(),
            "usual_pixels": self.usual_pixels,
            "sigma": self.edge_model.sigma if self.edge_model else None,
        }
        arrays = {
            f"{folder}/{name}": array
            for folder, contents in folders.items()
            for name, array in contents.items()
        }
        return meta, arrays

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read the file that `save` wrote.

        Parameters
        ----------
        path
            A model from this or any earlier release.

        Returns
        -------
        Model
        """
        return cls._checked(*archive.load(path, KIND), path)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Return the model whose `to_bytes` gave this.

        Parameters
        ----------
        content
            The bytes of a model's file.

        Returns
        -------
        Model
        """
        return cls._checked(*archive.read(io.BytesIO(content), KIND, "The model"), "The model")

    @classmethod
    def _checked(cls, meta: dict[str, Any], arrays: dict[str, np.ndarray], path: PathLike) -> Self:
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
        parts: dict[str, Any] = {"acquisition": Acquisition.from_meta(meta)}
        if usual_pixels := meta.get("usual_pixels"):
            parts["usual_pixels"] = float(usual_pixels)
        if correction := archive.folder(arrays, "correction"):
            parts["correction"] = color.Correction.from_arrays(correction)
        if shapes := archive.folder(arrays, "shapes"):
            from coopcut.unary.shape.prior import ShapePrior  # It imports scikit-learn.

            parts["shapes"] = ShapePrior.from_arrays(shapes, settings.shape_model)
        if objects or not shapes:
            first = BACKGROUND if has_background else FIRST_OBJECT
            labels = range(first, FIRST_OBJECT + len(objects))
            kind = ColorTerm if settings.unary_kind == "color" else PixelClassifier
            appearance = appearance_model(settings.unary)
            centres = np.ascontiguousarray(arrays["edges/centres"], np.float32)
            is_log_ratio = settings.grouping == "log-ratio"
            parts |= {
                "side": float(meta["side"]),
                "scale": IntensityScale.from_arrays(archive.folder(arrays, "scale")),
                "edge_model": EdgeModel(float(meta["sigma"]), centres, is_log_ratio),
                "term": kind.from_arrays(archive.folder(arrays, "term"), appearance, labels),
                "novelty_detector": NoveltyDetector.from_arrays(
                    archive.folder(arrays, "familiarity")
                ),
            }
        return cls(settings, objects, has_background, int(meta["ndim"]), **parts)

    def _try_out(self) -> None:
        """Raise here, and not on every image, if the parts do not fit each other."""
        if self.shapes and self.shapes.ndim != self.ndim:
            raise ValueError("its shapes and images have different dimensions")
        if not (self.term and self.scale and self.edge_model and self.novelty_detector):
            return
        grid = Grid((2 if self.ndim == 3 else 1, 2, 2))
        colors = self.scale.apply(np.zeros((*grid.shape, len(self.scale.low))))
        if self.edge_model.centres.shape[1:] != (len(colors),):
            raise ValueError("its edge groups are for other channels")
        if min(self.side or 0, self.edge_model.sigma, min(self.objects)) <= 0:
            raise ValueError("a size or a label is not positive")
        self.term.odds(colors, grid, grid.whole)
        self.novelty_detector.judge(colors)
