"""Whether a PDF's map from glyphs to characters tells the truth: by their shapes, and by OCR where in doubt."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby, pairwise, takewhile
from operator import attrgetter
from typing import NamedTuple

from ocr_eval_mcp.geometry import Affine, Box
from ocr_eval_mcp.imaging.page_image import Pixels
from ocr_eval_mcp.pdf.drawing import Drawing
from ocr_eval_mcp.pdf.glyph_shapes import Shapes
from ocr_eval_mcp.pdf.glyphs import UNMAPPED, Glyph, Key, Run
from ocr_eval_mcp.pdf.words import split_off_watermarks, word_glyphs
from ocr_eval_mcp.recognition.snippets import SNIPPET_HEIGHT
from ocr_eval_mcp.recognition.verification import Sighting, sight_glyphs
from ocr_eval_mcp.text.languages import is_unspaced
from ocr_eval_mcp.text.words import CURRENCIES

# Letters are sampled, up to this many of a font on a page. Digits and unmapped glyphs are all looked at.
LETTERS = 16
SHORTEST, LONGEST, MOST_SAMPLES = 3, 12, 16


class Sample(NamedTuple):
    run: Run
    glyphs: list[Glyph]


def check_fonts(drawing: Drawing, runs: Sequence[Run], verified: set[Key]) -> set[Glyph]:
    """The glyphs of fonts with a wrong map. Single unmapped glyphs and signs are given the text that they show."""
    keys = {(glyph.font, glyph.id, glyph.text) for run in runs for glyph in run.glyphs if glyph.id >= 0}
    fresh = {key for key in keys - verified if key[2].isalnum() or UNMAPPED.match(key[2])}
    shapes = Shapes(drawing, fresh)
    verified |= shapes.confirmed(_ligatures(runs) if fresh else {})
    fresh -= verified
    fonts = _fonts(runs, {name for name, _, _ in fresh})
    for name, font in fonts.items():
        signs = shapes.signs({key for key in fresh if key[0] == name and font.may_be_sign(key[2])})
        font.rename(signs)
        fresh -= signs.keys()
    if fonts:
        _read_samples(drawing, runs, fonts, fresh)
    bad: set[Glyph] = set()
    for font in fonts.values():
        if font.is_bad():
            bad.update(glyph for _, word in font.words for glyph in word)
        else:
            verified.update(key for key, seen in font.sightings.items() if _is_confirmed(key, seen))
            font.mend()
    return bad


def _ligatures(runs: Sequence[Run]) -> dict[Key, str]:
    """All the letters of each glyph that stands for several. The later ones have no glyph of their own."""
    found = {}
    for run in runs:
        for at, (glyph, after) in enumerate(pairwise(run.glyphs)):
            if after.id < 0 <= glyph.id:
                later = takewhile(lambda each: each.id < 0 and each.text.isalpha(), run.glyphs[at + 1 :])
                found[glyph.key] = glyph.text + "".join(each.text for each in later)
    return found


def _fonts(runs: Sequence[Run], names: set[str]) -> dict[str, _Font]:
    fonts: dict[str, _Font] = defaultdict(_Font)
    for run in runs if names else ():
        if not run.vertical and not names.isdisjoint([glyph.font for glyph in run.glyphs]):
            for word in word_glyphs(run):
                for name, glyphs in groupby(word, attrgetter("font")):
                    if name in names:
                        fonts[name].add(run, list(glyphs))
    return dict(fonts)


def _read_samples(drawing: Drawing, runs: Sequence[Run], fonts: dict[str, _Font], fresh: set[Key]) -> None:
    """Adds to the fonts' sightings what OCR makes of words with the fresh glyphs."""
    watermarks = set(split_off_watermarks(list(runs))[1])
    # A slip may be OCR's, so a second round looks at the glyph in another word.
    for is_first in (True, False):
        samples = [each for font in fonts.values() for each in font.samples(fresh, is_first)]
        snippets = [_snippet(drawing, each, each.run in watermarks) for each in samples]
        claims = [[glyph.text for glyph in each.glyphs] for each in samples]
        # Confirming a glyph is easy. Naming one, or overruling the PDF, is not.
        is_hard = not is_first or any(UNMAPPED.match(text) for claim in claims for text in claim)
        for sample, seen in zip(samples, sight_glyphs(snippets, claims, is_hard), strict=True):
            for glyph, sighting in zip(sample.glyphs, seen, strict=True):
                if glyph.font in fonts:
                    fonts[glyph.font].sightings[glyph.key].append(sighting)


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

    def samples(self, fresh: set[Key], is_first: bool) -> Iterator[Sample]:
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
        fresh = fresh & set().union(*keys)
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
        proven = [key for key, seen in wrong.items() if _reading(seen).isalnum() or _reading(seen) in CURRENCIES]
        if any(_is_swap(key[2], wrong[key]) for key in proven):
            return True
        if not glyphs:
            return False
        # RapidOCR lacks other scripts, so they are wrong only if the print is plainly something else.
        legible = [key for key in letters if not _is_foreign(key[2])]
        unconfirmed = [key for key in legible if key in wrong]
        return len(proven) > max(1, 0.5 * len(letters)) or len(unconfirmed) > max(4, 0.5 * len(legible))

    def may_be_sign(self, claimed: str) -> bool:
        """A font of signs that has no map gives its codes, which pass for Latin-1."""
        return bool(UNMAPPED.match(claimed)) or (self._is_symbols and claimed < "\u0100")

    @cached_property
    def _is_symbols(self) -> bool:
        return all(len(word) <= 2 for _, word in self.words)

    def rename(self, texts: dict[Key, str]) -> None:
        for _, word in self.words if texts else ():
            for glyph in word:
                glyph.text = texts.get(glyph.key, glyph.text)

    def mend(self) -> None:
        readings = {key: _reading(seen) for key, seen in self.sightings.items() if UNMAPPED.match(key[2])}
        for _, word in self.words if readings else ():
            for glyph in word:
                if glyph.key in readings:
                    glyph.text = readings[glyph.key] or ("−" if _is_minus(glyph) else glyph.text)


def _is_minus(glyph: Glyph) -> bool:
    """OCR often passes over one, and a number would be wrong without it."""
    is_bar = glyph.box.height < 0.12 * glyph.size and glyph.box.width > 0.4 * glyph.size
    return is_bar and 0.15 < (glyph.y - glyph.box.mid_y) / glyph.size < 0.45


def _reading(seen: list[Sighting]) -> str:
    """What OCR surely read for a glyph, if it never surely read anything else."""
    texts = {each.text for each in seen if each.is_sure and each.text}
    return texts.pop() if len(texts) == 1 else ""


def _is_swap(claimed: str, seen: list[Sighting]) -> bool:
    """A wrong digit or currency is never put down to OCR, nor a letter that two words show as the same other one."""
    reading = _reading(seen)
    if reading in CURRENCIES:
        return claimed.isascii() and all(each.text == reading for each in seen)
    if not (claimed + reading).isascii() or len(reading) != 1:
        return False
    if claimed.isdigit() and reading.isdigit():
        return all(each.text == reading for each in seen)
    return (claimed + reading).isalnum() and len(seen) > 1 and all(each.is_sure for each in seen)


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
