"""Which glyphs a viewer shows. A glyph is hidden only if drawing it changes none of the pixels where it lies."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from itertools import chain, compress, groupby

import cv2
import numpy as np
from numpy.typing import NDArray

from ocr_eval_mcp.geometry import Affine
from ocr_eval_mcp.imaging.page_image import Pixels
from ocr_eval_mcp.pdf.drawing import Drawing
from ocr_eval_mcp.pdf.glyphs import Glyph, Run

# About 100 dpi. A poster is drawn with no more than MOST_PIXELS.
ZOOM, MOST_PIXELS = 1.4, 16_000_000
# Grey levels by which the faintest visible text differs from its ground.
LEAST_CONTRAST = 6
# In points. Nothing smaller can be read, on paper or on a screen.
LEAST_SIZE, LEAST_ADVANCE = 1.1, 0.3
MOST_LAYERS = 6


class Proof:
    """The page drawn small, with and without its text."""

    def __init__(self, drawing: Drawing) -> None:
        self.drawing = drawing
        self.zoom = min(ZOOM, math.sqrt(MOST_PIXELS / max(1.0, drawing.frame.width * drawing.frame.height)))
        self.to_points = Affine(1 / self.zoom, 0, drawing.frame.x0, 0, 1 / self.zoom, drawing.frame.y0)
        self.ground = drawing.draw(drawing.frame, self.zoom, text=False)

    @cached_property
    def _coloured_ground(self) -> Pixels:
        return self.drawing.draw(self.drawing.frame, self.zoom, text=False, grey=False)

    def hidden(self, runs: Sequence[Run]) -> set[Glyph]:
        glyphs = [glyph for run in runs for glyph in run.glyphs]
        hidden, cut = self._unseen(glyphs, True)
        # Where texts overlap, the ink of one would pass for the other's, so they are drawn apart.
        for operations in _layers(runs):
            more = self._unseen([each for each in glyphs if each.operation in operations], operations)
            hidden, cut = hidden | more[0], cut | more[1]
        hidden.update(glyph for glyph in glyphs if glyph.size < LEAST_SIZE)
        hidden.update(glyph for run in runs for glyph in _squeezed(run))
        for run in runs if hidden or cut else ():
            hidden.update(_hidden_with_neighbours(run, hidden, cut))
        return hidden

    def _unseen(self, glyphs: list[Glyph], text: bool | set[int]) -> tuple[set[Glyph], set[Glyph]]:
        """The glyphs that leave no ink, and those that leave none in their middle."""
        glyphs = [glyph for glyph in glyphs if _has_extent(glyph)]
        boxes = np.fromiter(chain.from_iterable([glyph.box for glyph in glyphs]), float).reshape(-1, 4)
        whole, middle = self._windows(boxes, 0), self._windows(boxes, 0.3)
        blank, hollow = np.ones((2, len(glyphs)), bool)
        # Colour is looked at only for text that may be as bright as its ground.
        for grey in (True, False):
            if blank.any():
                drawn = self.drawing.draw(self.drawing.frame, self.zoom, text, grey)
                sums = _summed(cv2.absdiff(drawn, self.ground if grey else self._coloured_ground))
                blank &= _within(sums, whole) == 0
                hollow &= _within(sums, middle) == 0
        return set(compress(glyphs, blank.tolist())), set(compress(glyphs, hollow.tolist()))

    def _windows(self, boxes: NDArray[np.float64], margin: float) -> NDArray[np.intp]:
        """Each glyph's pixels, less a share of its height at top and bottom, and clear of its neighbours'."""
        inset = (boxes[:, 2:] - boxes[:, :2]) * (0.25, margin)
        inset[:, 0] = np.minimum(inset[:, 0], 1 / self.zoom)
        origin = self.drawing.frame[:2]
        starts = np.floor((boxes[:, :2] + inset - origin) * self.zoom)
        ends = np.floor((boxes[:, 2:] - inset - origin) * self.zoom) + 1
        windows: NDArray[np.intp] = np.clip(np.hstack([starts, ends]), 0, self.ground.shape[::-1] * 2).astype(np.intp)
        return windows


def _squeezed(run: Run) -> Iterator[Glyph]:
    """Text of a fair size that is narrowed until its letters are one blot."""
    for _, group in groupby(run.glyphs, lambda glyph: glyph.size):
        glyphs = list(group)
        # In right-to-left text, the first and the last glyph need not be the ends.
        xs, ys = [glyph.x for glyph in glyphs], [glyph.y for glyph in glyphs]
        length = math.hypot(max(xs) - min(xs), max(ys) - min(ys))
        if length < LEAST_ADVANCE * len(glyphs) and sum(each.id >= 0 and each.text.isalnum() for each in glyphs) > 3:
            yield from glyphs


def _has_extent(glyph: Glyph) -> bool:
    """Accents and the later letters of a ligature have none, so their pixels cannot be told."""
    return glyph.box.x1 - glyph.box.x0 > 0.05 * glyph.size and (glyph.id >= 0 or glyph.box.y1 > glyph.box.y0)


def _summed(change: Pixels) -> NDArray[np.int32]:
    """The summed-area table of the pixels that changed."""
    if change.ndim == 3:
        change = reduce(cv2.max, cv2.split(change))
    sums: NDArray[np.int32] = cv2.integral(cv2.threshold(change, LEAST_CONTRAST, 1, cv2.THRESH_BINARY)[1])
    return sums


def _within(sums: NDArray[np.int32], windows: NDArray[np.intp]) -> NDArray[np.int32]:
    x0, y0, x1, y1 = windows.T
    counts: NDArray[np.int32] = sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]
    return counts


def _hidden_with_neighbours(run: Run, hidden: set[Glyph], cut: set[Glyph]) -> Iterator[Glyph]:
    """A box over a word may leave the tips of its letters, and accents have no pixels of their own."""
    glyphs = run.glyphs
    covered = [glyph in hidden or (glyph in cut and glyph.text.isalnum() and glyph.text < "\u0590") for glyph in glyphs]
    for at, glyph in enumerate(glyphs):
        before, after = at > 0 and covered[at - 1], at + 1 < len(glyphs) and covered[at + 1]
        if not _has_extent(glyph):
            covered[at] = before if at else after
            is_hidden = covered[at]
        elif glyph.text.isalnum():
            is_hidden = covered[at] and (before or after)
        else:
            is_hidden = before and after and glyph in cut
        if is_hidden:
            yield glyph


def _layers(runs: Sequence[Run]) -> list[set[int]]:
    """The operations whose text overlaps another's, in sets within which none does."""
    overlaps = defaultdict(set)
    for first, second in _overlapping(runs):
        overlaps[first].add(second)
        overlaps[second].add(first)
    layers: list[set[int]] = []
    for operation in sorted(overlaps):
        layer = next((layer for layer in layers if layer.isdisjoint(overlaps[operation])), None)
        if layer is not None:
            layer.add(operation)
        elif len(layers) < MOST_LAYERS:
            layers.append({operation})
    return layers


def _overlapping(runs: Sequence[Run]) -> Iterator[tuple[int, int]]:
    """Pairs of operations, found between the stretches of runs that one operation paints."""
    stretches: dict[tuple[Run, int], list[Glyph]] = defaultdict(list)
    for run in runs:
        for glyph in run.glyphs:
            stretches[run, glyph.operation].append(glyph)
    placed = sorted(
        ((run.box_of((glyphs[0], glyphs[-1])), operation) for (run, operation), glyphs in stretches.items()),
        key=lambda item: item[0].y0,
    )
    for at, (box, operation) in enumerate(placed):
        for later in range(at + 1, len(placed)):
            other, other_operation = placed[later]
            if other.y0 > box.y1:
                break
            if operation != other_operation and other.x0 < box.x1 and box.x0 < other.x1:
                height = min(box.height, other.height)
                if box.y_overlap(other) > 0.3 * height and box.x_overlap(other) > 0.3 * height:
                    yield operation, other_operation
