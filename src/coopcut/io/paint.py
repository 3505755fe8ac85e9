"""Labels from strokes painted in colour: on white, black or transparency, or over the photo."""

import numpy as np
import scipy  # Its ndimage loads on first use, which plain labels never reach.

from coopcut._shared.errors import InputError

# Labels depend on the colour alone, so they agree between files.
BLUE, RED, GREEN, YELLOW, CYAN, MAGENTA, ORANGE, VIOLET, BLACK, WHITE = range(1, 11)
NAMES = "blue red green yellow cyan magenta orange violet black white"
NAME_OF_LABEL = dict(enumerate(NAMES.split(), BLUE))
LABEL_OF_NAME = {name: label for label, name in NAME_OF_LABEL.items()}
HUE_ENDS = (15, 45, 70, 165, 192, 260, 285, 340)
HUE_LABELS = np.array([RED, ORANGE, YELLOW, GREEN, CYAN, BLUE, VIOLET, MAGENTA, RED], np.uint8)
MIN_CHROMA = 64
# Differences below this, out of 255, are compression noise or the faint rim of a brush.
FAINT = 40
PURE_INKS = [(255, 0, 0), (0, 0, 255), (0, 255, 0), (255, 255, 0), (0, 255, 255), (255, 0, 255)]
MIN_PIXELS = 5
NEIGHBOURS = np.ones((3, 3), bool)


def name_colors(colors: np.ndarray, min_chroma: float = MIN_CHROMA) -> np.ndarray:
    """Return the label of each RGB colour: by its hue, or else black or white."""
    red, green, blue = np.moveaxis(colors.astype(np.float32), -1, 0)
    hue = np.degrees(np.arctan2(np.sqrt(3) * (green - blue), 2 * red - green - blue)) % 360
    gray = np.where(red + green + blue > 3 * 160, WHITE, BLACK).astype(np.uint8)
    by_hue = HUE_LABELS[np.searchsorted(HUE_ENDS, hue)]
    return np.where(_chroma(colors) >= min_chroma, by_hue, gray)


def painted_labels(
    rgba: np.ndarray, photo: np.ndarray | None, lossy: bool, indexed: bool
) -> np.ndarray:
    """Return the labels of one plane of 8-bit RGBA. `photo` is the image as 8-bit RGB, if known."""
    colors, alpha = rgba[..., :3].astype(np.int16), rgba[..., 3]
    if np.mean(alpha < FAINT) > 0.25:
        strength = np.where(alpha < FAINT, 0, alpha)
        return _settle(_name_where(strength, colors), strength, rgba, lossy)
    colors[alpha < FAINT] = 255
    if photo is not None and _is_false_color(colors, photo):
        raise InputError("it shows a grey image in colour. Save the strokes alone, on white.")

    if _is_gray_copy(colors, photo):
        strength = _chroma(colors)
        strength[strength < FAINT] = 0
        return _settle(_name_where(strength, colors, FAINT), strength, rgba, lossy)

    # The backdrop is whichever leaves the fewest pixels to be explained as paint.
    backdrops = {"white": 255, "black": 0} | ({} if photo is None else {"photo": photo})
    changed = {name: share_changed(colors, backdrop) for name, backdrop in backdrops.items()}
    backdrop = min(changed, key=lambda name: changed[name])
    if backdrop == "photo" and photo is not None and changed["photo"] < 0.8:
        if indexed:
            raise InputError("its palette has altered the photo. Save the painted copy as RGB.")
        labels, strength, unexplained = _over_photo(colors, photo, lossy)
        if unexplained < 0.05:
            return _settle(labels, strength, rgba, lossy)
    if backdrop == "photo" or changed[backdrop] > 0.5:
        _check_flat(colors)
    on_black = backdrop == "black" and changed["black"] < 0.5
    return _settle(*_on_paper(colors, on_black, lossy), rgba, lossy)


def share_changed(colors: np.ndarray, backdrop: np.ndarray | int) -> float:
    """Return the share of pixels that differ visibly from a backdrop."""
    return float(np.mean(_largest(np.abs(colors.astype(np.int16) - backdrop)) > FAINT // 2))


def _largest(colors: np.ndarray) -> np.ndarray:
    # Several times quicker than a reduction along so short an axis.
    return np.maximum(np.maximum(colors[..., 0], colors[..., 1]), colors[..., 2])


def _chroma(colors: np.ndarray) -> np.ndarray:
    return _largest(colors) - np.minimum(np.minimum(colors[..., 0], colors[..., 1]), colors[..., 2])


def _name_where(
    strength: np.ndarray, colors: np.ndarray, min_chroma: int = MIN_CHROMA
) -> np.ndarray:
    labels = np.zeros(strength.shape, np.uint8)
    labels[strength > 0] = name_colors(colors[strength > 0], min_chroma)
    return labels


def _gathered(colors: np.ndarray) -> np.ndarray:
    # JPEG spreads a thin stroke's colour over its neighbours.
    return scipy.ndimage.uniform_filter(colors.astype(np.float32), (3, 3, 1))


def _check_flat(colors: np.ndarray) -> None:
    """Refuse a picture that is not mostly made of a few colours."""
    counts = np.bincount((colors // 16 @ [256, 16, 1]).ravel())
    if np.sort(counts)[-WHITE:].sum() < 0.85 * counts.sum():
        raise InputError(
            "it is neither strokes on white or transparency, nor a painted copy of the image."
        )


def _is_gray_copy(colors: np.ndarray, photo: np.ndarray | None) -> bool:
    """Whether the backdrop is the image in grey, which may have been exported at any contrast."""
    gray, level = _chroma(colors) < FAINT // 4, colors[..., 1]
    if photo is None:
        midtones = gray & (level > FAINT // 2) & (level < 255 - FAINT // 2)
        return bool(gray.mean() > 0.5 and midtones.mean() > 0.1)
    colored = _chroma(photo) >= FAINT // 2
    still_colored = colored.any() and gray[colored].mean() < 0.5
    return not still_colored and _alike(level[gray], photo[..., 1][gray])


def _is_false_color(colors: np.ndarray, photo: np.ndarray) -> bool:
    """Whether colour follows the brightness of a grey image, as under a lookup table."""
    chroma = _chroma(colors)
    tinted = (chroma > FAINT // 4) & (_largest(colors) < 250)
    graded = np.count_nonzero(np.bincount(chroma[tinted])) > FAINT
    gray = not _chroma(photo).any()
    return bool(graded) and gray and _alike(chroma[tinted], photo[tinted, 0], 0.9)


def _alike(first: np.ndarray, second: np.ndarray, min_correlation: float = 0.7) -> bool:
    if not len(first) or first.min() == first.max() or second.min() == second.max():
        return False
    return bool(abs(np.corrcoef(first, second)[0, 1]) > min_correlation)


def _on_paper(colors: np.ndarray, black: bool, lossy: bool) -> tuple[np.ndarray, np.ndarray]:
    density = colors if black else 255 - colors
    strength = _largest(density)
    strength[strength < FAINT] = 0
    if lossy:
        density = _gathered(density)
    painted = density[strength > 0].astype(np.float32)
    full = painted * (255 / _largest(painted))[:, None]
    labels = np.zeros(strength.shape, np.uint8)
    labels[strength > 0] = name_colors(full if black else 255 - full)
    return labels, strength


def _over_photo(
    colors: np.ndarray, photo: np.ndarray, lossy: bool
) -> tuple[np.ndarray, np.ndarray, float]:
    """Find the few inks for which painted = photo + opacity · (ink − photo).

    Returns the labels, their strength, and the share of the plane that no ink explains.
    """
    changed = _largest(np.abs(colors - photo)) > FAINT
    if lossy:
        colors, photo = _gathered(colors), _gathered(photo)
    labels, strength = np.zeros(changed.shape, np.uint8), np.zeros(changed.shape, np.float32)
    where = np.flatnonzero(changed)
    after, before = colors[changed].astype(np.float32), photo[changed].astype(np.float32)
    for _ in range(WHITE):
        if len(where) < MIN_PIXELS:
            break
        sample = slice(None, None, len(where) // 5000 + 1)
        seen = _at_full_strength(after[sample], before[sample]) if lossy else after[sample]
        inks = np.array([*PURE_INKS, *_commonest(seen)], np.float32)
        fits = [
            np.count_nonzero(_opacity(after[sample], before[sample], ink, lossy)) for ink in inks
        ]
        # A see-through stroke on an even backdrop is one colour too, so pure inks go first.
        ink = inks[np.argmax(np.array(fits) >= 0.8 * max(fits))]
        opacity = _opacity(after, before, ink, lossy)
        fit = opacity > 0
        if np.count_nonzero(fit) < MIN_PIXELS:
            break
        labels.flat[where[fit]], strength.flat[where[fit]] = name_colors(ink), 255 * opacity[fit]
        where, after, before = where[~fit], after[~fit], before[~fit]
    return labels, strength, len(where) / changed.size


def _at_full_strength(after: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Carry each change on to the edge of the gamut. JPEG thins an ink, often to a grey."""
    moved = after - before
    room = np.where(moved > 0, 255 - before, before) + FAINT / 4
    gain = (room / np.maximum(np.abs(moved), 1e-3)).min(axis=1, keepdims=True)
    return np.clip(before + gain * moved, 0, 255)


def _commonest(colors: np.ndarray, count: int = 6) -> list[np.ndarray]:
    _, bins, sizes = np.unique(colors // 16 @ [256, 16, 1], return_inverse=True, return_counts=True)
    return [
        np.median(colors[bins == index], axis=0)
        for index in np.argsort(-sizes, kind="stable")[:count]
    ]


def _opacity(after: np.ndarray, before: np.ndarray, ink: np.ndarray, lossy: bool) -> np.ndarray:
    """Return how much of this ink each pixel took, or 0 where the ink does not explain it."""
    reach, moved = ink - before, after - before
    opacity = np.clip((moved * reach).sum(1) / np.maximum((reach**2).sum(1), 1), 0, 1)
    missed = np.linalg.norm(moved - opacity[:, None] * reach, axis=1)
    return np.where(missed < (0.35 if lossy else 0.15) * np.linalg.norm(moved, axis=1), opacity, 0)


def _settle(labels: np.ndarray, strength: np.ndarray, rgba: np.ndarray, lossy: bool) -> np.ndarray:
    """Keep the core of each stroke, without its soft rim or the blends where two colours meet."""
    counts = np.bincount(labels.ravel(), minlength=2)
    present = [label for label in np.argsort(-counts, kind="stable") if label and counts[label]]
    inks = np.unique(np.ascontiguousarray(rgba[labels > 0]).view(np.uint32))
    if len(inks) <= len(present) and not lossy:
        return labels

    reach = 9 if lossy else 5
    core = strength >= scipy.ndimage.maximum_filter(strength, reach) / 2
    settled = np.zeros_like(labels)
    near_others = np.zeros(labels.shape, bool)
    for label in present:
        own = core & (labels == label)
        if lossy:
            pieces, _ = scipy.ndimage.label(own, NEIGHBOURS)
            own &= (np.bincount(pieces.ravel()) >= MIN_PIXELS)[pieces]
        if own.any():
            own &= strength >= np.percentile(strength[own], 90) / 2
        # A colour that is found only beside others is a blend of them.
        if own.any() and near_others[own].mean() < 0.7:
            settled[own] = label
            near_others |= scipy.ndimage.maximum_filter(labels == label, reach)
    highest = scipy.ndimage.maximum_filter(settled, 3)
    lowest = scipy.ndimage.minimum_filter(np.where(settled > 0, settled, 255), 3)
    return np.where(highest == lowest, settled, 0)
