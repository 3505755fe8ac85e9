"""Every segmentation parameter, once. The command line and the widgets are built from it."""

from typing import Any, Literal, Self, TypedDict

from pydantic import Field, model_validator

from coopcut._shared.options import Options

# Shown first in every front end. The rest are advanced.
MAIN_SETTINGS = ("smoothness", "thin_parts", "find", "split")

# These act on the cut's mask, so a change to them needs no new cut.
FINISHING_SETTINGS = {"split", "split_level", "min_size", "fill_holes", "drop_border"}

# What a preset changes, unless the user sets it too.
PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {"smoothness": 75.0, "threshold": 0.002, "find": "alike", "grouping": "difference"},
}

UnaryKind = Literal["color", "scribbled", "alike"]
LabelsAre = Literal["auto", "classes", "instances"]


class Settings(Options):
    """How to segment. Build one with `Settings.of(...)`, whose errors are in users' words."""

    _noun = "setting"

    smoothness: float = Field(
        default=10.0,
        ge=0,
        le=10_000,
        title="Smoothness",
        description="The cost of boundary (λ). Raise it to remove larger specks and pinholes, "
        "and lower it to keep small objects.",
    )
    thin_parts: float = Field(
        default=0.8,
        ge=0,
        le=1,
        title="Keep thin parts",
        description="How much a long boundary is discounted. "
        "0 is a plain graph cut; raise it to keep legs, roots and vessels.",
    )
    width: float = Field(
        default=0.0,
        ge=-10,
        le=10,
        title="Wider by",
        description="Make every part this many pixels wider, or narrower if negative. Fractions "
        "count, no part is erased, broken or joined, and a model learns it.",
    )
    find: Literal["scribbled", "alike"] = Field(
        default="scribbled",
        title="Find",
        description="scribbled: only the objects that you drew on. alike: everything like them.",
    )
    split: bool = Field(
        default=False,
        title="Separate objects",
        description="Give each object a number of its own, touching ones too.",
    )
    split_level: float = Field(
        default=0.5,
        ge=0,
        le=1,
        title="Fewer to more",
        description="How readily touching objects are separated: 0 gives fewer, and 1 more.",
    )
    labels_are: LabelsAre = Field(
        default="auto",
        title="Labels are",
        description="classes: a label is a type of object, such as myelin or axon. instances: a "
        "label is one object. auto guesses, and says what it assumed.",
    )
    min_size: float | None = Field(
        default=None,
        ge=0,
        title="Smallest size",
        description="Drop objects with less area or volume, in the pixel size's unit. With none, "
        "separating objects drops only doubtful specks, far smaller than the usual object.",
    )
    fill_holes: bool = Field(
        default=False,
        title="Fill holes",
        description="Fill what an object encloses, unless it has a background stroke.",
    )
    drop_border: bool = Field(
        default=False,
        title="Drop objects at the edge",
        description="Drop objects that the image's edge cuts off.",
    )
    effort: float = Field(
        default=1.0,
        ge=0,
        le=20,
        title="Training effort",
        description="How long training tunes the networks on your images. 1 takes a minute or two "
        "on a laptop, and 0 learns only colours and textures, in seconds.",
    )
    method: Literal["coopcut", "graphcut"] = Field(
        default="coopcut",
        title="Method",
        description="graphcut is the same model with no discount.",
    )
    preset: Literal["default", "paper"] = Field(
        default="default",
        title="Preset",
        description="paper is Jegelka and Bilmes's model, which knows only the strokes' colours.",
    )
    unary: Literal["mixture", "histogram", "kernel-pca", "gibbs", "sam"] = Field(
        default="mixture",
        title="Appearance model",
        description="How the look of each label is learned. sam asks a neural network where the "
        "object is: it needs the sam extra, and downloads its weights on first use.",
    )
    sam_model: str = Field(
        default="facebook/sam2.1-hiera-tiny",
        min_length=1,
        title="SAM weights",
        description="For sam: a facebook/sam2… model on Hugging Face, or a folder with weights.",
    )
    shape_model: Literal["kernel-pca", "gibbs"] = Field(
        default="kernel-pca",
        title="Shape model",
        description="Which estimator learns shapes, when a model is trained on some.",
    )
    shading: bool = Field(
        default=False,
        title="Remove shading",
        description="Fit the illumination of the background, shadows included, and divide it out.",
    )
    background: int | None = Field(
        default=1,
        ge=1,
        title="Background label",
        description="The stroke label that means background. With none, every label is an object.",
    )
    groups: int = Field(
        default=10,
        ge=1,
        le=64,
        title="Edge groups",
        description="For groups by look: how many kinds of boundary earn a discount, each on "
        "its own.",
    )
    grouping: Literal["contour", "difference", "log-ratio"] = Field(
        default="contour",
        title="Group edges by",
        description="contour discounts each long outline, and no speck. difference is the "
        "published grouping by look, and log-ratio makes that the same in light and in shade.",
    )
    threshold: float = Field(
        default=0.004,
        ge=0,
        le=1,
        title="Discount threshold",
        description="For groups by look: the share of a group's weight that costs full price "
        "(θ). It means the same at every image size.",
    )
    discount: Literal["truncated", "square-root"] = Field(
        default="truncated",
        title="Discount form",
        description="Past the threshold, boundary costs a lower rate or its square root.",
    )
    search: Literal["tangent", "flips", "bounds", "exact"] = Field(
        default="tangent",
        title="Search",
        description="tangent is quick, flips finds a lower energy, bounds is the 2011 iteration, "
        "and exact finds the optimum for one object, with groups by look.",
    )
    solver: Literal["grid", "pymaxflow"] = Field(
        default="grid",
        title="Max-flow solver",
        description="Both give the same mask. pymaxflow is slower, GPL, and installed separately.",
    )

    @property
    def unary_kind(self) -> UnaryKind:
        """The unary term that strokes give: the paper's colours alone, or else as `find` says."""
        return "color" if self.is_published else self.find

    @property
    def starts_from_empty_cut(self) -> bool:
        """Whether the search starts as the paper's does, or else at the unary term's own mask."""
        return self.is_published

    @property
    def is_published(self) -> bool:
        """Whether this is Jegelka and Bilmes's own model."""
        return self.preset == "paper"

    @property
    def changes_objects(self) -> bool:
        """Whether the mask is split or tidied after the cut."""
        return self.split or bool(self.min_size) or self.fill_holes or self.drop_border

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, values: dict[str, Any]) -> dict[str, Any]:
        # An image may have thousands of contours, and the exact search takes 2^groups cuts.
        by_look = {"grouping": "difference"} if values.get("search") == "exact" else {}
        return by_look | PRESETS.get(str(values.get("preset")), {}) | values

    def changes(self) -> dict[str, Any]:
        """Return the fewest arguments to `Settings.of` that give these settings."""
        implied = type(self)(preset=self.preset, search=self.search).model_dump()
        usual = implied | {"preset": "default", "search": "tangent"}
        return {name: value for name, value in self.model_dump().items() if value != usual[name]}

    def replace(self, **changes: Any) -> Self:
        """Return a copy with these changes. A new preset brings its own defaults.

        Parameters
        ----------
        **changes
            Any of the fields.

        Returns
        -------
        Settings
        """
        return self.of(**self.changes() | changes)


class SettingValues(TypedDict, total=False):
    """The fields of `Settings` as keywords, for editors. A test keeps the two in step."""

    smoothness: float
    thin_parts: float
    width: float
    find: Literal["scribbled", "alike"]
    method: Literal["coopcut", "graphcut"]
    preset: Literal["default", "paper"]
    unary: Literal["mixture", "histogram", "kernel-pca", "gibbs", "sam"]
    sam_model: str
    shape_model: Literal["kernel-pca", "gibbs"]
    shading: bool
    background: int | None
    groups: int
    grouping: Literal["contour", "difference", "log-ratio"]
    threshold: float
    discount: Literal["truncated", "square-root"]
    search: Literal["tangent", "flips", "bounds", "exact"]
    solver: Literal["grid", "pymaxflow"]
    split: bool
    split_level: float
    labels_are: LabelsAre
    min_size: float | None
    effort: float
    fill_holes: bool
    drop_border: bool
