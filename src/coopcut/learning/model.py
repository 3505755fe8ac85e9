"""What is learned on some images and applied to others, and its file."""

import io
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from coopcut import color
from coopcut._numerics.grid import Grid
from coopcut._shared import archive
from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike
from coopcut._shared.progress import Monitor
from coopcut.boundary import EdgeModel
from coopcut.inputs.intensity import IntensityScale, TaughtScale
from coopcut.inputs.seeds import BACKGROUND, FIRST_OBJECT
from coopcut.learning.acquisition import Acquisition
from coopcut.learning.novelty_detector import NoveltyDetector
from coopcut.learning.report import TrainingReport
from coopcut.settings import Settings
from coopcut.unary.appearance.base import appearance_model
from coopcut.unary.appearance.color_term import ColorTerm
from coopcut.unary.choose import ModelTerm
from coopcut.unary.legacy import PixelClassifier
from coopcut.unary.taught import TaughtTerm

if TYPE_CHECKING:
    from coopcut.color import Correction
    from coopcut.unary.shape.prior import ShapePrior

KIND = "model"
# The names under which the terms are stored. Format 1 has no name, and no networks.
TERMS: dict[type, str] = {
    TaughtTerm: "networks",
    ColorTerm: "colors",
    PixelClassifier: "perceptron",
}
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
    acquisition
        The training images' pixel size and channel names, to which other images are adapted.
    report
        How well it did on parts that were held back, with a `sentence` and a `picture`.
    """

    settings: Settings
    objects: tuple[int, ...]
    has_background: bool
    ndim: int
    side: float | None = None
    scale: TaughtScale | IntensityScale | None = None
    edge_model: EdgeModel | None = None
    term: ModelTerm | None = None
    correction: "Correction | None" = None
    novelty_detector: NoveltyDetector | None = None
    shapes: "ShapePrior | None" = None
    acquisition: Acquisition = field(default_factory=Acquisition)
    report: TrainingReport | None = None

    @property
    def channels(self) -> int | None:
        if isinstance(self.scale, TaughtScale):
            return len(self.scale.spans)
        return len(self.scale.low) if self.scale else None

    @property
    def taught_settings(self) -> tuple[str, ...]:
        """The settings that cannot change when the model is applied."""
        return (TAUGHT_SETTINGS if self.term else ()) + (("shape_model",) if self.shapes else ())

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
        return _packed(self)

    def _stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        parts = {
            "term": self.term,
            "correction": self.correction,
            "familiarity": self.novelty_detector,
            "shapes": self.shapes,
            "report": self.report,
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
            "term": TERMS.get(type(self.term)),
            "sigma": self.edge_model.sigma if self.edge_model else None,
        }
        return meta, archive.in_folders(folders)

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
        if correction := archive.folder(arrays, "correction"):
            parts["correction"] = color.Correction.from_arrays(correction)
        if report := archive.folder(arrays, "report"):
            parts["report"] = TrainingReport.from_arrays(report)
        if shapes := archive.folder(arrays, "shapes"):
            from coopcut.unary.shape.prior import ShapePrior  # It imports scikit-learn.

            parts["shapes"] = ShapePrior.from_arrays(shapes, settings.shape_model)
        if objects or not shapes:
            first = BACKGROUND if has_background else FIRST_OBJECT
            labels = range(first, FIRST_OBJECT + len(objects))
            name = meta.get("term", "colors" if settings.is_published else "perceptron")
            kind: Any = {stored: term for term, stored in TERMS.items()}[name]
            scale = archive.folder(arrays, "scale")
            appearance = appearance_model(settings.unary)
            centres = np.ascontiguousarray(arrays["edges/centres"], np.float32)
            is_log_ratio = settings.grouping == "log-ratio"
            parts |= {
                "side": float(meta["side"]),
                "scale": (IntensityScale if "low" in scale else TaughtScale).from_arrays(scale),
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
        raw, scale = np.zeros((*grid.shape, self.channels or 0)), self.scale
        if isinstance(scale, TaughtScale):
            scale = scale.for_image(raw.reshape(2, -1, raw.shape[-1]))
        colors = scale.apply(raw)
        if self.edge_model.centres.shape[1:] != (len(colors),):
            raise ValueError("its edge groups are for other channels")
        if min(self.side or 0, self.edge_model.sigma, min(self.objects)) <= 0:
            raise ValueError("a size or a label is not positive")
        self.term.predict(lambda window: colors[:, *window], grid, grid.whole, Monitor())
        self.novelty_detector.judge(colors, None)


@lru_cache(2)
def _packed(model: Model) -> bytes:
    """Compress a model once, though every run and every save of a project asks for its bytes."""
    return archive.to_bytes(KIND, *model._stored(), "The model")
