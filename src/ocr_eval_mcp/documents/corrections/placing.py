"""Which words of a reading a correction stands for. Another engine may cut words and lines elsewhere."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, combinations

from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq, Levenshtein

from ocr_eval_mcp.documents.corrections.store import Correction, Place
from ocr_eval_mcp.geometry import Affine, Box, enclosing
from ocr_eval_mcp.model import Page, Word, join_words
from ocr_eval_mcp.text.languages import is_right_to_left
from ocr_eval_mcp.text.words import split_word

# How alike, out of 100, a passage without boxes has to be to a correction's surroundings, and how long those must be.
LEAST_LIKENESS, LEAST_PASSAGE = 80, 8


@dataclass(eq=False)
class Row:
    """A line that is being corrected."""

    words: list[Word]
    starts_paragraph: bool
    box: Box | None


@dataclass
class Stretch:
    """Consecutive words of a row."""

    row: Row
    start: int
    stop: int

    @property
    def words(self) -> list[Word]:
        return self.row.words[self.start : self.stop]


def to_shares(page: Page) -> Affine:
    return page.to_shown.then(Affine(xx=1 / page.width, yy=1 / page.height))


def place_of(page: Page, box: Box) -> Place:
    """By its middle and sides: the box around a slanted one would grow with every mapping."""
    x0, y0, x1, y1 = _moved(box, page.to_shown)
    return round(x0 / page.width, 5), round(y0 / page.height, 5), round(x1 / page.width, 5), round(y1 / page.height, 5)


def box_at(page: Page, place: Place) -> Box:
    return _moved(Affine(xx=page.width, yy=page.height).box(Box(*place)), page.to_shown.inverse())


def _moved(box: Box, mapping: Affine) -> Box:
    x, y = mapping.point(box.mid_x, box.mid_y)
    scale = abs(mapping.xx * mapping.yy - mapping.xy * mapping.yx) ** 0.5 / 2
    is_turned = abs(mapping.xy) > abs(mapping.xx)
    across, down = (box.height, box.width) if is_turned else (box.width, box.height)
    return Box(x - across * scale, y - down * scale, x + across * scale, y + down * scale)


def covers(one: Box, other: Box | None) -> bool:
    """Whether the two are on one line, and one has most of the other's width."""
    if other is None or one.y_overlap(other) <= min(one.height, other.height) / 2:
        return False
    return one.x_overlap(other) > min(one.width, other.width) / 2


def by_place(rows: Sequence[Row], boxes: Sequence[Box], correction: Correction) -> list[Stretch]:
    """In the order of the correction's own words. A word that reaches beyond them is cut first."""
    stretches: dict[Row, Stretch] = {}
    for box in boxes:
        near = (row for row in rows if row.box and row.box.shared_area(box))
        covered = {row: [at for at, word in enumerate(row.words) if covers(box, word.box)] for row in near}
        fits = {row: box.iou(enclosing(row.words[at].box for at in ats) or box) for row, ats in covered.items() if ats}
        # A tall box reaches into the next line, so only the line that fits it best counts.
        if row := max(fits, key=fits.__getitem__, default=None):
            stretch = stretches.setdefault(row, Stretch(row, covered[row][0], covered[row][-1] + 1))
            stretch.start, stretch.stop = min(stretch.start, covered[row][0]), max(stretch.stop, covered[row][-1] + 1)
    found = list(stretches.values())
    if len(found) == 1 and len(boxes) < len(found[0].words):
        _narrow(found[0], correction.read)
    if found and not is_right_to_left(correction.read):
        whole = enclosing(boxes)
        assert whole
        _cut_overhang(found, whole, correction, at_start=True)
        _cut_overhang(found, whole, correction, at_start=False)
    return found


def _narrow(stretch: Stretch, read: str) -> None:
    """Boxes may overlap. If the very words that were reviewed are there, their neighbours are not meant."""
    for start, stop in combinations(range(stretch.start, stretch.stop + 1), 2):
        if join_words(stretch.row.words[start:stop]) == read:
            stretch.start, stretch.stop = start, stop
            return


def _letters(words: Iterable[Word]) -> str:
    return "".join(word.text for word in words)


def _unspaced(text: str) -> str:
    return "".join(text.split())


def _cut_overhang(found: list[Stretch], whole: Box, correction: Correction, at_start: bool) -> None:
    """A correction of 36.78 leaves the label of TOTAL:36.78 as it is."""
    stretch = found[0] if at_start else found[-1]
    at = stretch.start if at_start else stretch.stop - 1
    word = stretch.row.words[at]
    if word.box is None:
        return
    overhang = whole.x0 - word.box.x0 if at_start else word.box.x1 - whole.x1
    expected = len(word.text) * overhang / max(1, word.box.width)
    letters = _letters(word for each in found for word in each.words)
    text, read = _unspaced(correction.text), _unspaced(correction.read)
    if expected < 0.5 or len(letters) <= len(read):
        return

    def merit(count: int) -> float:
        taken = letters[count:] if at_start else letters[: len(letters) - count]
        return LCSseq.similarity(taken, text) + LCSseq.similarity(taken, read) / 2 - 0.4 * abs(count - expected)

    if count := max(range(min(len(word.text), len(letters) - len(read) + 2)), key=merit):
        cut = count if at_start else len(word.text) - count
        stretch.row.words[at : at + 1] = split_word(word, [word.text[:cut], word.text[cut:]])
        if at_start:
            stretch.start, stretch.stop = stretch.start + 1, stretch.stop + 1


def take_in_neighbours(found: list[Stretch], text: str) -> None:
    """A reviewer may write on past the place, as in 64.15 for the start of "64. 15". Nothing is to stand twice."""
    wanted = _unspaced(text)
    breaks = set(accumulate(map(len, text.split())))
    for at_start in (True, False):
        stretch = found[0] if at_start else found[-1]
        words = stretch.row.words
        letters = _letters(word for each in found for word in each.words)
        distance = Levenshtein.distance(letters, wanted)
        for count in range(stretch.start if at_start else len(words) - stretch.stop, 0, -1):
            edge = stretch.start if at_start else stretch.stop
            more = _letters(words[edge - count : edge] if at_start else words[edge : edge + count])
            if len(more) >= len(wanted):
                continue
            joint = len(more) if at_start else len(wanted) - len(more)
            written = wanted[:joint] if at_start else wanted[joint:]
            gain = distance - Levenshtein.distance(more + letters if at_start else letters + more, wanted)
            is_written = Levenshtein.distance(more, written) <= len(more) // 4 and gain >= 0.75 * len(more)
            if is_written and (joint in breaks or are_close(words[edge - 1], words[edge])):
                if at_start:
                    stretch.start -= count
                else:
                    stretch.stop += count
                break


def are_close(one: Word, other: Word) -> bool:
    return not one.box or not other.box or -one.box.x_overlap(other.box) < one.box.height


def by_text(rows: Sequence[Row], correction: Correction) -> list[Stretch]:
    """For words without boxes: the one passage that is like the reviewed one. None, if there are two."""
    owners = [(row, at) for row in rows for at in range(len(row.words))]
    ends = list(accumulate(len(row.words[at].text) for row, at in owners))
    letters = _letters(word for row in rows for word in row.words)
    before, after = _unspaced(correction.before), _unspaced(correction.after)
    passages = [before + _unspaced(middle) + after for middle in (correction.read, correction.text)]
    alike = [(fuzz.partial_ratio_alignment(passage, letters), passage) for passage in passages]
    best, passage = max(alike, key=lambda each: each[0].score if each[0] else 0)
    if not best or best.score < LEAST_LIKENESS or not LEAST_PASSAGE <= len(passage) <= len(letters) + len(after):
        return []
    elsewhere = letters[: best.dest_start] + "\n" * len(passage) + letters[best.dest_end :]
    if fuzz.partial_ratio(passage, elsewhere) >= best.score:
        return []
    # What lies between the words before and the words after, wherever the nearest word starts or ends.
    starts = [0, *ends]
    near = range(bisect_left(starts, best.dest_start), bisect_right(starts, best.dest_end + len(correction.read)))
    near = range(max(0, near.start - 1), near.stop)

    def misfit(span: tuple[int, int]) -> tuple[int, int]:
        start, stop = starts[span[0]], starts[span[1]]
        middle = min(
            Levenshtein.distance(letters[start:stop], _unspaced(each)) for each in (correction.read, correction.text)
        )
        around = Levenshtein.distance(letters[max(0, start - len(before)) : start], before)
        return around + Levenshtein.distance(letters[stop : stop + len(after)], after) + middle, stop - start

    first, last = min(((a, b) for a in near[:12] for b in near[-24:] if a < b), key=misfit, default=(0, 0))
    stretches: dict[Row, Stretch] = {}
    for row, at in owners[first:last]:
        stretches[row] = replace(stretches.get(row) or Stretch(row, at, at), stop=at + 1)
    return list(stretches.values())
