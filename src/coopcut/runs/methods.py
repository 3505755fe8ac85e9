"""How a report's numbers were made, as a paragraph for a paper's methods."""

from collections.abc import Sequence

from coopcut._shared.wording import counted, listed
from coopcut.measure.totals import Summary
from coopcut.runs.job import Job
from coopcut.runs.measure_request import MeasureRequest
from coopcut.runs.version import installed_version

REGIONS = {
    "lit field": "the lit field, found by a threshold on the image and narrowed by 1% of its "
    "diameter to leave out its rim",
    "drawn": "a region that was given as a mask",
    "whole image": "the whole image",
}


def segmentation_methods(job: Job, inputs: dict[str, object], edited: int) -> list[str]:
    """Return the sentences on how a run's masks were made."""
    settings = job.full_settings()
    guides = {
        "model": "a model trained on annotated images",
        "scribbles": "strokes painted on the images",
        "initial": "initial masks",
        "box": "a bounding box",
        "mask": "existing masks, changed only where strokes touched them",
    }
    method = "graph cuts"
    if settings.method == "coopcut" and settings.thin_parts:
        method = "cooperative graph cuts (Jegelka and Bilmes, CVPR 2011)"
    changes = [f"{name} = {value}" for name, value in settings.changes().items()]
    sentences = [
        f"Images were segmented with napari-coopcut {installed_version()} by {method}, from "
        f"{' and '.join(words for name, words in guides.items() if inputs.get(name))}, with the "
        f"default settings{' except ' * bool(changes)}{', '.join(changes)}."
    ]
    if settings.split:
        sentences.append("Touching objects were separated automatically.")
    if edited:
        sentences.append(f"{counted(edited, 'mask')} had corrections made by hand.")
    return sentences


def measuring_methods(request: MeasureRequest, summaries: Sequence[Summary]) -> list[str]:
    """Return the sentences on how these images were measured."""
    options = request.options
    columns = {name for summary in summaries for name in summary}
    regions, units = (sorted({summary[key] for summary in summaries}) for key in ("region", "unit"))
    units = [
        {"pixel": "pixels", "unknown": "the files' own unit"}.get(unit, unit) for unit in units
    ]
    sentences = [
        f"Objects in {counted(len(summaries), 'image')} were measured with napari-coopcut "
        f"{installed_version()}, within {' or '.join(REGIONS[name] for name in regions)}; "
        f"densities are per unit of that region, and lengths are in {listed(units)}."
    ]
    if options.drop_border:
        sentences.append("Objects that touched its edge were excluded.")
    if options.per is not None:
        name = summaries[0]["per"]
        sentences.append(
            f"Each pixel of another class was assigned to the object of class {name} that "
            "enclosed it, or else to the nearest one by geodesic distance within the mask. "
            "Where thin processes of several objects met, the straightest path counted."
        )
    if any(name.startswith("median_g_ratio") for name in columns):
        sentences.append(
            "The g-ratio is the square root of the inner object's share of the whole fibre's "
            "area, and the sheath's thickness is the difference between the radii of discs of "
            "those two areas."
        )
    if options.sholl_step:
        sentences.append(
            f"Sholl profiles count the centre lines that cross circles {options.sholl_step:g} "
            "apart, round each object's centroid."
        )
    return [
        *sentences,
        "Perimeters follow Crofton's formula, circularity is 4π × area / perimeter², and solidity "
        "is an object's share of its convex hull.",
        "Lengths, tips and branch points are those of smoothed centre lines, found by thinning "
        "the mask after filling pinholes, and pruned of side branches shorter than about the "
        "local width. Diameters were measured across the centre lines.",
        "In the plots each point is one image, which for a measure of single objects gives their "
        "median, and each bar is the median of the images in one subfolder.",
    ]
