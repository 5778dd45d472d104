"""Whether a text matches the pixels: by the scores that a reading kept, or by reading them again."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import Hamming, Levenshtein

from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.page_image import Pixels
from ocr_eval_mcp.model import LOW_CONFIDENCE, Line, Word, join_words
from ocr_eval_mcp.recognition import ctc
from ocr_eval_mcp.recognition.snippets import Snippet, read_regions, read_snippets
from ocr_eval_mcp.search.phrases import folded
from ocr_eval_mcp.text.lookalikes import glyph_shape

# In nats: the most that the recogniser's scores can hold against a text.
LEAST_SUPPORT = -12.0
LONGEST_SCORED = 80
SURE = 0.9
# Of 100: how much of a text has to be read for it to count as shown.
LIKE = 60
# In line heights: print that gives no letters, and so may be the text in another script.
FOREIGN_PRINT = 2


class Sighting(NamedTuple):
    """What OCR made of one glyph. `text` is empty if it gave nothing that can be told from its neighbours."""

    text: str
    agrees: bool
    is_sure: bool


def lattice_support(words: Sequence[Word], text: str) -> float | None:
    """In nats, how much better the recogniser's scores under these words fit the text than the words themselves."""
    frames = ctc.FRAME_BREAK.join(word.lattice for word in words if word.lattice)
    if not frames:
        return None
    own, text = join_words(words), " ".join(text.split())
    if max(len(own), len(text)) > LONGEST_SCORED:
        return LEAST_SUPPORT
    lead = " " if frames.startswith(" ") else ""
    theirs = ctc.log_likelihood(frames, lead + _with_marks_of(own, text))
    return max(LEAST_SUPPORT, theirs - ctc.log_likelihood(frames, lead + own))


def _with_marks_of(own: str, text: str) -> str:
    """The text between the other's outer punctuation, in which readings differ without a word being wrong."""
    ours, theirs = ([at for at, char in enumerate(each) if char.isalnum()] for each in (own, text))
    if not (ours and theirs):
        return text
    return own[: ours[0]] + text[theirs[0] : theirs[-1] + 1] + own[ours[-1] + 1 :]


def may_show(pixels: Pixels, regions: list[LineRegion], text: str) -> bool:
    """Whether any of the regions has print that is like the text, or that cannot be read."""
    wanted = folded(text)
    for line, unread in read_regions(pixels, regions):
        seen = folded(line.text)
        # The tips of other lines' letters read as a few unsure characters.
        is_text = (line.confidence or 0) >= LOW_CONFIDENCE or len(seen) > max(2, len(wanted) / 2)
        is_like = len(seen) >= min(2, len(wanted) or 1) and fuzz.partial_ratio(seen, wanted) >= LIKE
        if unread >= FOREIGN_PRINT or (is_text and is_like):
            return True
    return False


def sight_glyphs(snippets: Sequence[Pixels], claims: Sequence[Sequence[str]], is_hard: bool) -> list[list[Sighting]]:
    """For each snippet, what OCR makes of each of the glyphs that it is claimed to show."""
    lines = read_snippets(list(map(Snippet, snippets, map(len, claims), strict=True)), is_hard)
    return [list(_sightings(glyphs, line)) for glyphs, line in zip(claims, lines, strict=True)]


def _sightings(glyphs: Sequence[str], line: Line) -> Iterator[Sighting]:
    read = [(char, (word.confidence or 0) >= SURE) for word in line.words for char in word.text]
    # Place by place if possible, since by edits one of two swapped neighbours would agree.
    metric = Hamming if len(read) == len(glyphs) else Levenshtein
    steps = metric.opcodes([glyph_shape(glyph[0]) for glyph in glyphs], [glyph_shape(char) for char, _ in read])
    for agrees, group in groupby(steps, lambda step: step.tag == "equal"):
        block = list(group)
        count, seen = block[-1].src_end - block[0].src_start, read[block[0].dest_start : block[-1].dest_end]
        if count == len(seen):
            for char, is_sure in seen:
                yield Sighting(char, agrees, is_sure)
        else:
            # One glyph may be a ligature.
            text = "".join(char for char, _ in seen) if count == 1 and len(seen) <= 3 else ""
            for _ in range(count):
                yield Sighting(text, False, bool(text) and all(is_sure for _, is_sure in seen))
