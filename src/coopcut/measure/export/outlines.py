"""Outlines along the pixels' edges, as ImageJ ROI sets and as GeoJSON for QuPath."""

import json
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from coopcut._numerics.kernels import kernel
from coopcut.measure.classes import Classes, class_name, class_names_of
from coopcut.measure.colors import label_colors
from coopcut.measure.numbered import find_pieces

MOVE_TO, LINE_TO, CLOSE = 0, 1, 4  # The steps of a path in an ImageJ ROI.


@dataclass(frozen=True, eq=False)
class LabelOutline:
    """One label in one plane.

    Each polygon is a list of rings: its outer one and then its holes. A ring is an array of (x, y)
    corners, and the image's top left corner is (0, 0).
    """

    label: int
    frame: int
    plane: int
    polygons: list[list[np.ndarray]]


def find_outlines(labels: np.ndarray) -> Iterator[LabelOutline]:
    """Yield the outlines of labels with the axes (frame, plane, row, column)."""
    for frame, plane in np.ndindex(labels.shape[:2]):
        # Parts that touch only at a corner are polygons of their own, or they would not be valid.
        pieces, values = find_pieces(labels[frame, plane], connectivity=1)
        padded = np.pad(pieces.astype(np.int32), 1)
        sides = sum(np.count_nonzero(np.diff(padded, axis=axis)) for axis in (0, 1))
        corners, ring_ends, ring_pieces = _trace_rings(padded, 2 * sides)
        polygons: dict[int, dict[int, list[np.ndarray]]] = {}
        for ring, piece in zip(np.split(corners, ring_ends), ring_pieces.tolist(), strict=False):
            polygons.setdefault(int(values[piece]), {}).setdefault(piece, []).append(ring)
        for label in sorted(polygons):
            yield LabelOutline(label, frame, plane, list(polygons[label].values()))


def encode_rois(labels: np.ndarray, classes: Classes | None = None) -> bytes:
    """Return a ROI set with one ROI for each outline, named by its label and any class."""
    (frames, planes), file = labels.shape[:2], BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for outline in find_outlines(labels):
            name = str(outline.label)
            if frames > 1:
                name += f"-t{outline.frame + 1}"
            if planes > 1:
                name += f"-z{outline.plane + 1}"
            roi = _roi([ring for polygon in outline.polygons for ring in polygon], name)
            if classes is not None:  # The entry keeps the plain name, which is safe as a file's.
                roi.name += f" {class_names_of(classes, [outline.label])[0]}"
            roi.stroke_color = bytes([255, *label_colors(outline.label)])
            if frames > 1 and planes == 1:
                # ImageJ heeds t only in a hyperstack, and `position` only where z and t are 0.
                roi.position = outline.frame + 1
            elif planes > 1:
                roi.z_position, roi.t_position = outline.plane + 1, outline.frame + 1
            # An entry with no date keeps the bytes the same from run to run.
            archive.writestr(zipfile.ZipInfo(f"{name}.roi"), roi.tobytes(), zipfile.ZIP_DEFLATED)
    return file.getvalue()


def _roi(rings: list[np.ndarray], name: str) -> ImagejRoi:
    if len(rings) == 1:
        roi = ImagejRoi.frompoints(rings[0], name=name)
        roi.roitype, roi.right, roi.bottom = ROI_TYPE.TRACED, roi.right - 1, roi.bottom - 1
        return roi
    path = []
    for ring in rings:
        steps = np.insert(ring, 0, LINE_TO, axis=1)
        steps[0, 0] = MOVE_TO
        path += [*steps.reshape(-1).tolist(), CLOSE]
    corners = np.concatenate(rings)
    roi = ImagejRoi(name=name, roitype=ROI_TYPE.RECT, shape_roi_size=len(path))
    roi.left, roi.top = corners.min(axis=0).tolist()
    roi.right, roi.bottom = corners.max(axis=0).tolist()
    roi.multi_coordinates = np.array(path, np.float32)
    return roi


def encode_geojson(labels: np.ndarray, classes: Classes | None = None) -> bytes:
    """Return a feature for each outline, in pixels, with the plane and properties QuPath reads."""
    features = []
    for outline in find_outlines(labels):
        polygons = [
            [[*ring.tolist(), ring[0].tolist()] for ring in polygon] for polygon in outline.polygons
        ]
        geometry = {
            "type": "Polygon" if len(polygons) == 1 else "MultiPolygon",
            "coordinates": polygons[0] if len(polygons) == 1 else polygons,
            "plane": {"c": -1, "z": outline.plane, "t": outline.frame},
        }
        properties = {
            "objectType": "annotation",
            "name": str(outline.label),
            "color": label_colors(outline.label).tolist(),
            "measurements": {"label": outline.label},
        }
        if classes is not None:
            (value,) = classes.values_of([outline.label])
            name, color = class_name(classes, value), label_colors(value).tolist()
            properties["classification"] = {"name": name, "color": color}
        features.append({"type": "Feature", "geometry": geometry, "properties": properties})
    collection = {"type": "FeatureCollection", "features": features}
    return json.dumps(collection, separators=(",", ":")).encode()


@kernel
def _trace_rings(pieces: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Walk round each piece with it on the right. Return the corners, rings' ends and pieces."""
    corners = np.empty((most + 1, 2), np.int64)
    ring_ends, ring_pieces = np.empty(most // 4, np.int64), np.empty(most // 4, np.int64)
    top_is_walked, count, rings = np.zeros(pieces.shape, np.bool_), 0, 0
    for row in range(1, pieces.shape[0]):
        for column in range(pieces.shape[1]):
            piece = pieces[row, column]
            if piece == 0 or pieces[row - 1, column] == piece or top_is_walked[row, column]:
                continue
            y, x, dy, dx = row, column, 0, 1  # The pixel on the right, and the heading.
            while not (dx == 1 and top_is_walked[y, x]):
                top_is_walked[y, x] |= dx == 1
                corners[count, 0], corners[count, 1] = x - (dx + dy < 0), y - (dy - dx < 0)
                if pieces[y + dy - dx, x + dx + dy] == piece:
                    y, x, dy, dx = y + dy - dx, x + dx + dy, -dx, dy
                    count += 1
                elif pieces[y + dy, x + dx] == piece:
                    y, x = y + dy, x + dx
                else:
                    dy, dx = dx, -dy
                    count += 1
            ring_ends[rings], ring_pieces[rings] = count, piece
            rings += 1
    return corners[:count], ring_ends[:rings], ring_pieces[:rings]
