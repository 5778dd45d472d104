"""OCR of a few words in each font, to see whether the PDF's map from glyphs to characters tells the truth."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import mode
from typing import NamedTuple

from ocr_eval_mcp.imaging.page_image import Pixels
from ocr_eval_mcp.model import Affine, Box
from ocr_eval_mcp.pdf.drawing import Drawing
from ocr_eval_mcp.pdf.glyphs import UNMAPPED, Glyph, Run
from ocr_eval_mcp.pdf.words import split_off_watermarks, word_glyphs
from ocr_eval_mcp.recognition.snippets import SNIPPET_HEIGHT
from ocr_eval_mcp.recognition.verification import Sighting, sight_glyphs
from ocr_eval_mcp.text.languages import is_unspaced

Key = tuple[str, int, str]
# Letters are sampled, up to this many of a font on a page. Digits and unmapped glyphs are all looked at.
LETTERS = 16
SHORTEST, LONGEST, MOST_SAMPLES = 3, 12, 16
# Mathematical fonts often give these as letters or digits. The second kind look like some, so must be seen twice.
_SIGNS, _LETTER_LIKE_SIGNS = set("=+<>±≤≥×-"), set("()[]{}∈")


class Sample(NamedTuple):
    run: Run
    glyphs: list[Glyph]


def check_fonts(drawing: Drawing, runs: Sequence[Run], verified: set[Key]) -> set[Glyph]:
    """The glyphs of fonts with a wrong map. Single unmapped glyphs and signs are given the text that OCR reads."""
    fonts: dict[str, _Font] = defaultdict(_Font)
    for run in runs:
        for word in word_glyphs(run) if not run.vertical else ():
            for name, glyphs in groupby(word, lambda glyph: glyph.font):
                fonts[name].add(run, list(glyphs))
    watermarks = set(split_off_watermarks(list(runs))[1])
    # A slip may be OCR's, so a second round looks at the glyph in another word.
    for is_first in (True, False):
        samples = [each for font in fonts.values() for each in font.samples(verified, is_first)]
        snippets = [_snippet(drawing, each, each.run in watermarks) for each in samples]
        claims = [[glyph.text for glyph in each.glyphs] for each in samples]
        # Confirming a glyph is easy. Naming one, or overruling the PDF, is not.
        is_hard = not is_first or any(UNMAPPED.match(text) for claim in claims for text in claim)
        for sample, seen in zip(samples, sight_glyphs(snippets, claims, is_hard), strict=True):
            for glyph, sighting in zip(sample.glyphs, seen, strict=True):
                fonts[glyph.font].sightings[glyph.key].append(sighting)
    bad: set[Glyph] = set()
    for font in fonts.values():
        if font.is_bad():
            bad.update(glyph for _, word in font.words for glyph in word)
        else:
            confirmed = (key for key, seen in font.sightings.items() if _is_confirmed(key, seen))
            verified.update(key for key in confirmed if not _sign(key[2], font.sightings[key]))
            font.mend()
    return bad


def _is_confirmed(key: Key, seen: list[Sighting]) -> bool:
    return any(each.agrees for each in seen) or _is_foreign(key[2])


class _Font:
    def __init__(self) -> None:
        self.words: list[Sample] = []
        self.sightings: dict[Key, list[Sighting]] = defaultdict(list)
        self._spellings: dict[tuple[int, ...], list[Sample]] = defaultdict(list)
        self._sampled: set[Glyph] = set()

    def add(self, run: Run, glyphs: list[Glyph]) -> None:
        self.words.append(Sample(run, glyphs))
        for at in range(0, len(glyphs), LONGEST):
            part = glyphs[at : at + LONGEST]
            self._spellings[tuple([glyph.id for glyph in part])].append(Sample(run, part))

    def samples(self, verified: set[Key], is_first: bool) -> Iterator[Sample]:
        doubted = {key for key, seen in self.sightings.items() if not _is_confirmed(key, seen)}
        if not is_first and not doubted:
            return
        words = [
            word
            for same in self._spellings.values()
            if (word := same[0 if is_first else -1]).glyphs[0] not in self._sampled
        ]
        keys = [{(glyph.font, glyph.id, glyph.text) for glyph in word.glyphs} for word in words]
        if not is_first:
            yield from self._covering(words, keys, doubted, MOST_SAMPLES * LONGEST)
            return
        every = {key for key in set().union(*keys) if key[1] >= 0}
        fresh = {key for key in every - verified if key[2].isalnum() or UNMAPPED.match(key[2])}
        urgent = {key for key in fresh if key[2].isdigit() or UNMAPPED.match(key[2])}
        yield from self._covering(words, keys, urgent, MOST_SAMPLES * LONGEST)
        yield from self._covering(words, keys, fresh - {glyph.key for glyph in self._sampled}, LETTERS)

    def _covering(self, words: list[Sample], keys: list[set[Key]], wanted: set[Key], budget: int) -> Iterator[Sample]:
        """The words that show most of the wanted glyphs for their length, until `budget` glyphs are spent."""
        wanted = set(wanted)

        def cost(at: int) -> float:
            return -len(keys[at] & wanted) / (max(SHORTEST, len(words[at].glyphs)) + 2) / (2 - words[at].run.level)

        queue = sorted((cost(at), at) for at in range(len(words)) if not wanted.isdisjoint(keys[at]))
        while queue and wanted and budget > 0:
            was, at = heapq.heappop(queue)
            if (now := cost(at)) == was:
                sample = _with_context(words[at])
                wanted -= {glyph.key for glyph in sample.glyphs}
                budget -= len(sample.glyphs) + 1
                self._sampled.update(sample.glyphs)
                yield sample
            elif now:
                heapq.heappush(queue, (now, at))

    def is_bad(self) -> bool:
        glyphs = [glyph for _, word in self.words if len(word) > 2 for glyph in word]
        unmapped = [glyph.id for glyph in glyphs if UNMAPPED.match(glyph.text)]
        # The letters of a script that RapidOCR lacks cannot be mended one by one.
        if unmapped and sum(_is_foreign(glyph.text) for glyph in glyphs) > 10 and len(unmapped) > 0.01 * len(glyphs):
            return True
        if len(set(unmapped)) > 2 and len(unmapped) > 0.08 * len(glyphs):
            return True
        letters = {key: seen for key, seen in self.sightings.items() if key[2].isalnum()}
        wrong = {key: seen for key, seen in letters.items() if not any(each.agrees for each in seen)}
        proven = [key for key, seen in wrong.items() if _reading(seen).isalnum()]
        if any(_is_swap(key[2], wrong[key]) for key in proven):
            return True
        if not glyphs:
            return False
        # RapidOCR lacks other scripts, so they are wrong only if the print is plainly something else.
        legible = [key for key in letters if not _is_foreign(key[2])]
        unconfirmed = [key for key in legible if key in wrong]
        return len(proven) > max(1, 0.5 * len(letters)) or len(unconfirmed) > max(4, 0.5 * len(legible))

    def mend(self) -> None:
        readings = {key: _reading(seen) for key, seen in self.sightings.items() if not _is_confirmed(key, seen)}
        is_symbols = all(len(word) <= 2 for _, word in self.words)
        signs = {key: sign for key, seen in self.sightings.items() if is_symbols and (sign := _sign(key[2], seen))}
        if not readings and not signs:
            return
        for glyph in (glyph for _, word in self.words for glyph in word):
            reading = readings.get(glyph.key)
            if glyph.key in signs:
                glyph.text = signs[glyph.key]
            elif reading and UNMAPPED.match(glyph.text):
                glyph.text = reading
            elif reading == "" and UNMAPPED.match(glyph.text) and _is_minus(glyph):
                glyph.text = "−"


def _is_minus(glyph: Glyph) -> bool:
    """OCR often passes over one, and a number would be wrong without it."""
    is_bar = glyph.box.height < 0.12 * glyph.size and glyph.box.width > 0.4 * glyph.size
    return is_bar and 0.15 < (glyph.y - glyph.box.mid_y) / glyph.size < 0.45


def _reading(seen: list[Sighting]) -> str:
    """What OCR surely read for a glyph, if it never surely read anything else."""
    texts = {each.text for each in seen if each.is_sure and each.text}
    return texts.pop() if len(texts) == 1 else ""


def _sign(claimed: str, seen: list[Sighting]) -> str:
    """The sign that a glyph shows though the PDF calls it a letter or digit, if any."""
    sure = [each.text for each in seen if each.is_sure and each.text]
    if not sure or not claimed.isalnum() or _is_foreign(claimed):
        return ""
    reading = mode(sure)
    against = sum(each.agrees and not each.is_sure for each in seen) + len(sure) - sure.count(reading)
    lead = sum(each.text == reading for each in seen) - 2 * against
    return reading if (reading in _SIGNS and lead > 0) or (reading in _LETTER_LIKE_SIGNS and lead > 1) else ""


def _is_swap(claimed: str, seen: list[Sighting]) -> bool:
    """A wrong digit is never put down to OCR, nor is a plain letter that two words show as the same other one."""
    reading = _reading(seen)
    if not (claimed + reading).isascii() or len(reading) != 1:
        return False
    if claimed.isdigit() and reading.isdigit():
        return all(each.text == reading for each in seen)
    return claimed.isalpha() and reading.isalpha() and len(seen) > 1 and all(each.is_sure for each in seen)


def _is_foreign(text: str) -> bool:
    return text >= "\u0370" and text.isalnum() and not is_unspaced(text)


def _with_context(word: Sample) -> Sample:
    """A lone glyph is hard to read, so it takes along its close neighbours."""
    if len(word.glyphs) >= SHORTEST:
        return word
    line = word.run.glyphs
    start = line.index(word.glyphs[0])
    end = start + len(word.glyphs)

    def is_close(at: int) -> bool:
        return 0 < at < len(line) and abs(line[at].x - line[at - 1].x) < 1.6 * line[at].size

    for _ in range(2):
        start -= is_close(start)
        end += is_close(end)
    return Sample(word.run, line[start:end])


def _snippet(drawing: Drawing, sample: Sample, alone: bool) -> Pixels:
    """The sample's pixels, with its line level and the right way round; if `alone`, without other text."""
    run, glyphs = sample
    across, down = run.direction
    side = -1 if run.mirrored else 1
    turn = Affine(across, down, 0, -side * down, side * across, 0)
    largest = max(glyphs, key=lambda glyph: glyph.size)
    size, baseline = largest.size, turn.point(largest.x, largest.y)[1]
    boxes = [turn.box(glyph.box) for glyph in glyphs]
    start = min(box.x0 for box in boxes) - 0.05 * size
    end = min(max(box.x1 for box in boxes) + 0.05 * size, start + 2 * LONGEST * size)
    box = Box(start, baseline - 0.92 * size, end, baseline + 0.28 * size)
    text = {glyph.operation for glyph in glyphs} if alone else True
    return drawing.draw(box, SNIPPET_HEIGHT / box.height, text, turn=turn)
