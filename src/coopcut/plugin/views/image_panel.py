"""The controls that say what to segment: the image, its axes, channels, pixel size and region."""

import textwrap
from functools import partial
from typing import Any

from napari.layers import Image, Labels, Shapes
from qtpy.QtWidgets import QInputDialog

from coopcut._shared.errors import InputError
from coopcut.io.cases import Orientation
from coopcut.plugin.state.actions import extent, folder, painting, projects, prompts
from coopcut.plugin.state.layers import origin
from coopcut.plugin.state.layers.roles import BOX, INITIAL
from coopcut.plugin.state.layers.source import LayerSource
from coopcut.plugin.state.layers.stroke_import import OrientationNeeded
from coopcut.plugin.state.project.image_work import SCRIBBLES, ImageWork
from coopcut.plugin.state.project.study import NO_CORRECTION
from coopcut.plugin.state.session import Session
from coopcut.plugin.state.wording import in_window_words
from coopcut.plugin.views import parts
from coopcut.plugin.views.parts import Choice, button


class PixelSize(parts.Line):
    def __init__(self, session: Session) -> None:
        tooltip = (
            "The size along each axis and its unit, as in 2, 0.5, 0.5 µm. What you type holds for "
            "the whole folder. Clear it to use each file's own."
        )
        super().__init__(session, "Pixel size", tooltip, partial(extent.set_spacing, session))
        self._session = session

    def refresh(self) -> None:
        source = self._session.images.source
        sizes = ", ".join(f"{size:.6g}" for size in source.spacing) if source else ""
        self.offer(f"{sizes} {source.unit}" if source else "")


class LabelChoice(Choice):
    def __init__(self, session: Session) -> None:
        tooltip = "The class that Object paints, and that Add and Class give."
        super().__init__(session, "", tooltip, partial(painting.choose_label, session))

    def refresh(self) -> int:
        """Offer the study's classes, and return the one in hand."""
        space, names = self._session.space, painting.class_names(self._session)
        chosen = space.object_label if space else 0
        self.offer([(name, label) for label, name in names.items()], chosen)
        return chosen


class ImagePanel:
    """A row shows only where the image leaves a choice."""

    def __init__(self, session: Session) -> None:
        self._session, images = session, session.images
        choice = partial(Choice, session)
        self.image = choice("Image", "The image to segment. Each keeps its strokes.", self._choose)
        self.axes = choice(
            "Axes",
            "What each axis is. This is a guess unless the file says; change it if it is wrong.",
            lambda axes: images.change(axes=axes, is_guess=False),
        )
        self.channels = parts.stack()
        self.channels.label = "Channels"
        self._ticks: list[tuple[Image, str]] = []
        uses = {"Use view": extent.use_view, "Use box": extent.use_box, "Use all": extent.use_whole}
        self.region = parts.menu(
            session,
            "",
            "Work on only what is in view, or in a box that you draw. Only that part is read.",
            {text: partial(use, session) for text, use in uses.items()},
        )
        self.color = choice(
            "Colour",
            "The correction from the Colour widget to apply first, here and in folder runs.",
            lambda chosen: setattr(session.study, "correction", chosen),
        )
        self.label = LabelChoice(session)
        self.class_name = parts.Line(
            session,
            "",
            "A name for this class, for the tables.",
            partial(painting.name_class, session),
        )
        self.class_name.native.setPlaceholderText("its name")
        self.classes = parts.row(self.label, self.class_name, label="Object label")
        rows = self.image, self.axes, self.channels, self.region, self.color
        self.widget = parts.stack(*rows, self.classes, labels=True)

    def _choose(self, image: Image | ImageWork) -> None:
        folder.store_in_view(self._session)
        if isinstance(image, ImageWork):
            projects.open_image(self._session, image)
        else:
            self._session.images.choose(image)

    def _set_channels(self, *_: Any) -> None:
        ticked = zip(self._ticks, self.channels, strict=True)
        self._session.images.change(layers=tuple(layer for (layer, _), box in ticked if box.value))

    def refresh(self) -> None:
        pictures, source = self._session.images.pictures, self._session.images.source
        study = self._session.study
        opened = [(study.name_of(origin.path_of(layer), layer.name), layer) for layer in pictures]
        closed = [(study.name_of(work.facts.path, work.facts.name), work) for work in study.closed]
        self.image.offer([*opened, *closed], source and source.image)
        ways = origin.possible_axes(source.image) if source else []
        self.axes.offer([(_in_words(axes), axes) for axes in ways], source and source.axes)
        if self.axes.label != (label := "Axes (a guess)" if source and source.is_guess else "Axes"):
            self.axes.label = label
        channels = origin.possible_channels(source.image, pictures) if source else []
        if (ticks := [(layer, layer.name) for layer in channels]) != self._ticks:
            self._ticks = ticks
            self.channels.clear()
            tick, tooltip = partial(parts.tick, self._session), "Use this layer as a channel."
            for _, name in ticks:
                self.channels.append(tick(parts.short(name), tooltip, self._set_channels))
        if source is not None:
            for layer, box in zip(channels, self.channels, strict=True):
                parts.set_quietly(box, layer in source.layers)
            self.region.text = "Work on a part" if source.is_whole else "Working on a part"
        parts.show(self.axes, len(ways) > 1)
        parts.show(self.channels, len(channels) > 1)
        parts.show(self.region, source is not None and _wants_region(source))
        self._refresh_study()

    def _refresh_study(self) -> None:
        session = self._session
        corrections = dict.fromkeys([NO_CORRECTION, *session.corrections, session.study.correction])
        self.color.offer(
            [(choice.name, choice) for choice in corrections], session.study.correction
        )
        parts.show(self.color, len(corrections) > 1)
        self.class_name.offer(session.study.classes.get(self.label.refresh(), ""))
        parts.show(self.classes, len(self.label.choices) > 1 or any(session.study.classes.values()))


def _wants_region(source: LayerSource) -> bool:
    return source.is_lazy or not source.is_whole or source.pixels > 1_000_000


def _in_words(axes: str) -> str:
    return ", ".join(
        origin.AXIS_WORDS[letter] if letter in "TZC" else letter.lower() for letter in axes
    )


class StartPanel:
    """Other ways to begin: a box, a mask, or strokes that exist."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.start = Choice(
            session,
            "Refine",
            "Start from a box in a Shapes layer, a Labels layer, or a probability map. "
            "Strokes then correct it.",
            partial(prompts.start_from, session),
        )
        self.strokes = Choice(
            session,
            "Strokes",
            "The layer to paint on: 1 is background, 2 and up are objects.",
            session.images.use_strokes,
        )
        self.draw_box = button(
            session,
            "Draw a box",
            "Drag a box round the object. In a volume it reaches through every slice, "
            "or between two slices if you draw on both.",
            partial(prompts.draw_box, session),
        )
        self.import_strokes = button(
            session, "Import strokes…", "Add a file's strokes to the present ones.", self._import
        )
        self.widget = parts.stack(
            parts.stack(self.start, self.strokes, labels=True),
            parts.row(self.draw_box, self.import_strokes),
        )

    def _import(self) -> None:
        session = self._session
        if (path := parts.ask_to_open(session, "Import strokes")) is None:
            return
        try:
            prompts.import_strokes(session, path)
        except OrientationNeeded:
            question = "This photo has an EXIF rotation. Where were the strokes painted?"
            ways: dict[str, Orientation] = {
                "In napari or ImageJ": "stored",
                "In a photo editor": "upright",
            }
            if orientation := parts.ask_to_choose(question, ways):
                prompts.import_strokes(session, path, orientation)
        except InputError as error:
            if "--object-is" not in str(error):
                raise
            prompt = f"{textwrap.fill(in_window_words(str(error)))}\n\nThe object is:"
            choice, is_given = QInputDialog.getText(None, "Import strokes", prompt)
            if is_given:
                prompts.import_strokes(session, path, object_is=choice)

    def refresh(self) -> None:
        space = self._session.space
        if space is None:
            self.start.offer([], None)
            self.strokes.offer([], None)
            return
        others = [layer for layer in space.layers if layer not in space.source.layers]
        others = [layer for layer in others if isinstance(layer, Image | Labels | Shapes)]
        starts = [layer for layer in others if origin.role_of(layer) in (None, BOX, INITIAL)]
        self.start.offer_layers(starts, space.start, "nothing")
        strokes = [layer for layer in others if origin.role_of(layer) in (None, SCRIBBLES)]
        strokes = [layer for layer in strokes if not isinstance(layer, Shapes)]
        self.strokes.offer_layers(strokes, space.scribbles)
