"""The stretches of a page down which a gutter stays open, and whether columns go on from one to the next."""

import math
from collections.abc import Iterator
from itertools import pairwise

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.layout.pieces import ByHeight, is_near, pitch_of
from ocr_eval_mcp.layout.prose import continuity, ends_sentence
from ocr_eval_mcp.layout.rules import Rules
from ocr_eval_mcp.layout.stacks import LONG_PROSE, Stacks, box_of, has_prose, pieces_of, sides_of

# How much better the sentences must fit, for columns to end at a blank stripe, or to go on past a rule or a caption.
TO_END, TO_GO_ON = 1.5, 2.0
# In line heights: a blank as high as a picture, and how far text may be narrowed by one.
PICTURE, LONGEST_WRAP = 5, 25


class Bands:
    """Of one region, whose stacks are sorted from the top."""

    def __init__(self, stacks: Stacks, rules: Rules, height: float) -> None:
        self.stacks, self.height = stacks, height
        self.rules = rules.within(box_of(stacks)).across
        self._text = ByHeight(piece for stack in stacks if stack.is_prose for piece in stack.pieces)
        self._narrowed: dict[Box, tuple[float, float]] = {}

    def along(self, x: float) -> Iterator[Stacks]:
        """The runs of stacks that nothing across x interrupts."""
        height = self.height
        across = [rule for rule in self.rules if rule.x0 + 2 * height < x < rule.x1 - 2 * height]
        barriers = sorted((rule.mid_y for rule in across if not self._is_inset(rule, x)), reverse=True)
        band: Stacks = []
        for stack in self.stacks:
            crosses = stack.crosses(x, height)
            is_ended = crosses and bool(band) and not self._is_inset(stack.box, x)
            while barriers and barriers[-1] < stack.box.mid_y:
                barriers.pop()
                is_ended = True
            if band and is_ended:
                yield band
                band = []
            if not crosses:
                band.append(stack)
        if band:
            yield band

    def _is_inset(self, box: Box, x: float) -> bool:
        """Whether a column beside x is narrowed to pass it, as it is round a picture."""
        if box not in self._narrowed:
            self._narrowed[box] = self._narrowed_columns(box)
        left_end, right_start = self._narrowed[box]
        if left_end >= x + self.height and right_start <= x - self.height:
            return False
        # A column across x, with its headings, belongs to a section that is set to another measure.
        near = box.grown(LONGEST_WRAP * self.height)
        across = [stack for stack in self.stacks if stack.crosses(x, self.height) and stack.box.y_overlap(near) > 0]
        column = [
            stack for stack in across if stack.box.width < 2 * box.width and is_near(stack.height, self.height, 1.2)
        ]
        return sum(stack.running for stack in column) < LONG_PROSE

    def _narrowed_columns(self, box: Box) -> tuple[float, float]:
        """Where the column ends that passes on the left, and where that on the right starts. Infinite for none."""
        height = self.height
        near = self._text.between(box.y0 - 2 * height, box.y1 + 2 * height)
        level = [piece.box for piece in near if is_near(piece.height, height, 1.2) and not ends_sentence(piece.text)]
        starts, ends = [each.x0 for each in level if each.x1 < box.x0], [each.x1 for each in level if each.x0 > box.x1]
        around = self._text.around(box.mid_y, box.height / 2 + LONGEST_WRAP * height) if starts or ends else []
        wide = [piece.box for piece in around if piece.box.x_overlap(box) > 2 * height]
        left = (each.x1 for each in wide if any(abs(each.x0 - x) < height for x in starts))
        right = (each.x0 for each in wide if any(abs(each.x1 - x) < height for x in ends))
        return min(left, default=math.inf), max(right, default=-math.inf)

    def continued(self, columns: Stacks, band: Stacks, bands: list[Stacks], x: float) -> Stacks:
        """With the bands above and below into which the columns run on, past a picture or a quotation across them."""
        bands = [each for each in bands if each is band or has_prose(sides_of(each, x)[0])]
        at = bands.index(band)
        for lower in bands[at + 1 :]:
            if not self._go_on(columns, lower, x):
                break
            columns = columns + lower
        for upper in reversed(bands[:at]):
            if not self._go_on(upper, columns, x):
                break
            columns = upper + columns
        return columns

    def _go_on(self, upper: Stacks, lower: Stacks, x: float) -> bool:
        flow = flow_down(upper, lower, x)
        above, below = ([stack for stack in part if stack.is_prose] for part in (upper, lower))
        if flow is None or not _are_alike(above, below, x):
            return False
        top, area = box_of(above).y1, box_of(below)
        between = [each for each in self.stacks if top < each.box.mid_y < area.y0 and each.box.x_overlap(area) > 0]
        if any(stack.height > 1.2 * self.height for stack in between):
            # A headline far more often than a quotation.
            return flow > 1.5 * TO_GO_ON
        edges = sorted([top, area.y0, *(y for stack in between for y in (stack.box.y0, stack.box.y1))])
        has_picture = max(after - before for before, after in pairwise(edges)) > PICTURE * self.height
        is_two_sided = all(sides_of(below, x))
        return flow >= TO_GO_ON or (has_picture and (flow >= 0 if is_two_sided else flow > 0))


def _are_alike(above: Stacks, below: Stacks, x: float) -> bool:
    """In their type, and in the width of the columns on each side of x."""
    widths = [[max(stack.box.width for stack in side) for side in sides_of(part, x) if side] for part in (above, below)]
    is_as_wide = all(is_near(upper, lower, 1.2) for upper, lower in zip(*widths, strict=False))
    return is_as_wide and is_near(pitch_of(pieces_of(above)), pitch_of(pieces_of(below)), 1.06)


def chunks_of(band: Stacks, height: float) -> list[Stacks]:
    """The parts of a band that blank stripes set apart."""
    chunks: list[Stacks] = []
    bottom = 0.0
    for stack in sorted(band, key=lambda stack: stack.box.y0):
        if not chunks or stack.box.y0 - bottom > 0.6 * height:
            chunks.append([])
            bottom = stack.box.y1
        chunks[-1].append(stack)
        bottom = max(bottom, stack.box.y1)
    return chunks


def section_break(chunks: list[Stacks], x: float, height: float) -> float | None:
    """The height at which the columns end and others start, although their gutter goes on."""
    widest = max((stack.box.width for chunk in chunks for stack in chunk if stack.is_prose), default=0.0)
    for at in range(1, len(chunks)):
        upper, lower = ([stack for chunk in part for stack in chunk] for part in (chunks[:at], chunks[at:]))
        flow = flow_down(upper, lower, x)
        if flow is None:
            continue
        is_headline = (
            all(stack.height > 1.3 * height for stack in chunks[at]) and box_of(chunks[at]).width > 1.3 * widest
        )
        # Smaller type under a column is its footnotes.
        if flow <= (1 if is_headline else -TO_END) and pitch_of(pieces_of(lower)) > 0.9 * pitch_of(pieces_of(upper)):
            return box_of(upper).y1
    return None


def flow_down(upper: Stacks, lower: Stacks, x: float) -> float | None:
    """How much better sentences fit if each column goes on below, than if the upper ones are all read first."""
    parts = [*sides_of(upper, x), *sides_of(lower, x)]
    # The text may end before it reaches the last.
    if not has_prose(*parts[:3]):
        return None
    ends = [_ends(part) for part in parts if has_prose(part)]

    def fit(*order: int) -> float:
        steps = pairwise(ends[at] for at in order if at < len(ends))
        return sum(continuity(before[1], after[0]) for before, after in steps)

    return fit(0, 2, 1, 3) - fit(0, 1, 2, 3)


def _ends(stacks: Stacks) -> tuple[str, str]:
    """The first and the last line of the prose, read column by column."""
    pitch = pitch_of(pieces_of([stack for stack in stacks if stack.is_prose]))
    prose = [
        stack
        for stack in stacks
        if stack.is_prose or (stack.pieces[0].is_wordy and is_near(pitch_of(stack.pieces), pitch, 1.08))
    ]
    leftmost, rightmost = min(stack.box.x1 for stack in prose), max(stack.box.x0 for stack in prose)
    first = min((stack for stack in prose if stack.box.x0 <= leftmost), key=lambda stack: stack.box.y0)
    last = max((stack for stack in prose if stack.box.x1 >= rightmost), key=lambda stack: stack.box.y1)
    return first.pieces[0].text, last.pieces[-1].text
