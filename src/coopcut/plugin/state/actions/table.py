"""The measures of the objects in view, and the layers that show them."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from napari.layers import Vectors

from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut._shared.wording import counted
from coopcut.measure.image_table import ImageMeasurements
from coopcut.measure.leading import are_thin, main_columns
from coopcut.measure.regions import Columns
from coopcut.plugin.state.actions import exporting, measuring
from coopcut.plugin.state.layers import regions
from coopcut.plugin.state.layers.overlays import Overlays
from coopcut.plugin.state.layers.workspace import Workspace
from coopcut.plugin.state.project import edits
from coopcut.plugin.state.project.image_work import OBJECTS, SEGMENTATION
from coopcut.plugin.state.session import Session

SKELETON, COLORED, SELECTED, REGION = "skeleton", "measure", "selected", "measured region"
NAMES = "label", "piece", "class"
SKELETON_WIDTH = 1 / 700  # of the image's side
MIN_VIEW, VIEW_SIZES = 64, 3  # An object is shown in so many pixels, or times its own size.


class ObjectTable:
    """Follows the viewed frame's settled mask and kept objects, as Export would write them.

    Attributes
    ----------
    columns
        The table, with the columns that suit its objects first.
    span
        The range of that column whose objects are selected.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self.runner = session.new_runner()
        self.columns: Columns = {}
        self._chosen = ""
        self.span: tuple[float, float] | None = None
        self.shows_skeleton = self.shows_colors = False
        self.measured: ImageMeasurements | None = None
        self._overlays = Overlays()
        self._state: object = None
        self._space: Workspace | None = None
        self._frame = 0

    def follow(self, is_in_view: bool = True) -> None:
        """Measure a mask that has changed or, if nobody is looking, drop its old measures."""
        session, space, request = self._session, self._session.space, self._session.live.request
        if space is not self._space or (self._state is not None and not is_in_view):
            self.runner.cancel()
            self._show(None)
            self._space, self._state = space, None
        if not (is_in_view and space and request and session.live.is_settled):
            return
        others = [(layer.name, id(layer.data)) for layer in measuring.spare_channels(session)]
        state = request.key, space.work.revision, measuring.choices(session.study), others
        if state == self._state:
            return
        self._state, frame = state, request.frame
        labels = space.work.all_objects()[space.work.facts.at(frame)]
        measure = measuring.measurer(session, space.source, frame)
        geometry = exporting.geometry_of(space.source, labels.ndim)
        read = partial(exporting.as_image, space.source, geometry)

        def job(monitor: Monitor) -> Iterator[ImageMeasurements | None]:
            try:
                yield measure(labels, read(request.read()), "", monitor) if labels.any() else None
            except InputError:
                yield None  # The last rows answer other choices.
                raise

        self._show(None, is_final=False)
        self._frame = frame
        self.runner.stream("Measuring", job, self._show)

    def _show(self, measured: ImageMeasurements | None, is_final: bool = True) -> None:
        """The last rows stay in view while newer ones are on their way, but select nothing."""
        self.measured, self.span = measured, None
        if not is_final:
            self._overlays.remove(SELECTED)
            return
        table = measured.frames[0].objects if measured else {}
        leading = main_columns(table) if measured else []
        # A name that every row shares says nothing.
        names = [name for name in NAMES if len(set(table.get(name, ()))) > 1]
        names = names or [name for name in NAMES[:1] if name in table]
        self.columns = {name: table[name] for name in (*names, *leading, *table)}
        for role, layer in self._space.own.items() if self._space else ():
            if role in (OBJECTS, SEGMENTATION):
                layer.features = self._features(role)
        self.draw()

    @property
    def measures(self) -> list[str]:
        """The columns that have numbers to plot."""
        numeric = [name for name, values in self.columns.items() if values.dtype.kind in "biuf"]
        return [name for name in numeric if name not in NAMES]

    @property
    def column(self) -> str:
        """The one that the histogram and the colours show: the user's choice, or the first."""
        return self._chosen if self._chosen in self.columns else next(iter(self.measures), "")

    @property
    def _has_second_mask(self) -> bool:
        return any(other.is_mask for other in measuring.others_in_view(self._session))

    def _features(self, role: str) -> Columns:
        """napari looks a layer's features up by label, so each must have one row."""
        if self.measured is None or self._space is None or self._has_second_mask:
            return {}
        found = self.measured.frames[0]
        labels = np.zeros(len(found) + 1, np.int64)
        labels[found.rows] = self._space.array(role, self._frame)
        own = np.flatnonzero(labels[1:])
        if len(set(labels[1:][own])) < len(own):
            return {}
        return {"index": labels[1:][own]} | {
            name: column[own] for name, column in self.columns.items()
        }

    def summary(self) -> str:
        if self.measured is None or self._space is None:
            return "Measuring…" if self.runner.is_busy else "There is no mask to measure yet."
        if self.span is not None:
            (low, high), count = self.span, len(self.selected)
            return f"{counted(count, 'object')} selected, from {low:.4g} to {high:.4g}."
        totals, unit = self.measured.summary, self._space.source.unit
        parts = [counted(len(self.columns["label"]), "object")]
        if are_thin(self.columns):
            parts.append(f"{totals['skeleton_length']:,.0f} {unit} long")
        where = "the image" if self.measured.region is None else "the region"
        return f"{', '.join(parts)}, covering {totals['coverage']:.1%} of {where}."

    @property
    def selected(self) -> np.ndarray:
        """The rows whose value lies within `span`."""
        if self.span is None:
            return np.zeros(0, int)
        values = self.columns[self.column]
        return np.flatnonzero((values >= self.span[0]) & (values <= self.span[1]))

    def select(self, span: tuple[float, float] | None) -> None:
        self.span = span if self.measured is not None and span != self.span else None
        self.draw()

    def plot(self, column: str) -> None:
        self._chosen, self.span = column, None
        self.draw()

    def drop_selected(self) -> None:
        """Delete the selected objects, as one step."""
        if self.measured is None or not len(self.selected):
            return
        if self._has_second_mask:
            raise InputError(
                "These rows come from two masks, which may overlap. To delete objects, first set "
                "Second mask to None, under More."
            )
        work, count = self._session.need_space().work, len(self.selected)
        is_dropped = np.isin(self.measured.frames[0].rows, self.selected + 1)
        work.history.add(*edits.drop(work, self._frame, is_dropped, self._session.settings))
        self.select(None)
        self._session.tell(f"Deleted {counted(count, 'object')}. Ctrl+Z brings them back.")

    def go_to(self, row: int) -> None:
        """Bring a row's object to the middle of the view."""
        source, columns = self._session.need_space().source, self.columns
        letters = "zyx"[-len(source.frame_shape) :]
        centre = np.array([columns[f"centroid_{axis}"][row] for axis in letters]) / source.spacing
        size = VIEW_SIZES * columns["major_axis_length"][row] / source.spacing[-1]
        size = np.clip(size, MIN_VIEW, max(MIN_VIEW, *source.frame_shape))
        regions.look_at_part(source, self._session.viewer, centre, float(size))

    def draw(self) -> None:
        """Show the colours, the selection, the region and the skeleton that are asked for."""
        space, measured = self._space, self.measured
        if space is None or measured is None:
            self._overlays.clear()
            return
        rows, show = measured.frames[0].rows, partial(self._overlays.show, space, self._frame)
        values = np.r_[np.nan, self.columns[self.column]].astype(np.float32)
        if self.shows_colors and np.isfinite(values).any():
            show(COLORED, values[rows], colormap="viridis")
            low, high = np.nanmin(values), np.nanmax(values)
            self._overlays.layers[COLORED].contrast_limits = low, high if high > low else low + 1
        else:
            self._overlays.remove(COLORED)
        outside = None if measured.region is None else ~measured.region
        chosen = np.isin(rows, self.selected + 1) if self.span else None
        for name, pixels, color, opacity in (
            (REGION, outside, "grey", 0.5),
            (SELECTED, chosen, "white", 0.9),
        ):
            if pixels is None:
                self._overlays.remove(name)
            else:
                show(
                    name, pixels.astype(np.uint8), colormap=["transparent", color], opacity=opacity
                )
        if self.shows_skeleton and (paths := measured.frames[0].skeleton.paths):
            self._overlays.put(space, self._skeleton_layer(space, list(paths)))
        else:
            self._overlays.remove(SKELETON)

    def _skeleton_layer(self, space: Workspace, paths: list[np.ndarray]) -> Vectors:
        source, viewed = space.source, self._session.viewer.dims.point
        starts, stops = (
            regions.layer_points(source, np.concatenate([path[part] for path in paths]), viewed)
            for part in (np.s_[:-1], np.s_[1:])
        )
        return Vectors(
            np.stack([starts, stops - starts], axis=1),
            name=SKELETON,
            vector_style="line",
            edge_color="white",
            edge_width=max(0.7, SKELETON_WIDTH * max(source.frame_shape)),
            opacity=1,
            blending="translucent_no_depth",
            **source.placement(),
        )
