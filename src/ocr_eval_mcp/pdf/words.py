"""From glyphs to words: second printings, accents, drop capitals, raised figures, and text across the page."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import median

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.model import LONGEST_WORD, Line, Word
from ocr_eval_mcp.pdf.glyphs import SPACE, Glyph, Run, without
from ocr_eval_mcp.text.languages import is_unspaced
from ocr_eval_mcp.text.lexicon import Lexicon, rank_languages

# In heights of the text: a wider gap may be a gutter.
GUTTER = 1.2
# Sizes, as multiples of the neighbouring text's.
RAISED_SIZE, CAPITAL_SIZE, WATERMARK_SIZE = 0.9, 1.7, 2.5
_RAISED = str.maketrans("0123456789+-−–=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾")
# Accents that take a place of their own, and the marks that they are over a letter.
_ACCENTS = dict(
    zip(
        "`´ˆ˜¯˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
# Capitals that are a word by themselves in some language.
_ONE_LETTER_WORDS = "AÀEÉIOUYАВИКОСУЯ"


def word_glyphs(run: Run) -> Iterator[list[Glyph]]:
    """Each word's glyphs, with each Chinese or Japanese character as a word."""
    word = [run.glyphs[0]]
    for last, glyph in pairwise(run.glyphs):
        stands_alone = (glyph.text >= "\u2e80" or last.text >= "\u2e80") and is_unspaced(last.text + glyph.text)
        if glyph.spaced or stands_alone or len(word) >= LONGEST_WORD:
            yield word
            word = []
        word.append(glyph)
    yield word


def printed_once(runs: list[Run]) -> list[Run]:
    """Without the second printing of words that are shadowed or made bold that way."""
    seen: dict[str, list[Glyph]] = defaultdict(list)
    again: set[Glyph] = set()
    for run in runs:
        for word in word_glyphs(run):
            first, earlier = word[0], seen["".join([glyph.text for glyph in word])]
            down = first.size / 4
            across = min(down, len(word) * first.box.width / 3)
            for other in earlier[-50:]:
                if abs(first.y - other.y) < down and abs(first.x - other.x) < across:
                    again.update(word)
            earlier.append(first)
    return without(runs, again)


def split_off_watermarks(runs: list[Run]) -> tuple[list[Run], list[Run]]:
    """The text, and what is slanted or is set large across other lines."""
    usual = median(run.size for run in runs)
    small = [run.box_of(run.glyphs) for run in runs] if any(run.size > WATERMARK_SIZE * usual for run in runs) else []

    def is_watermark(run: Run) -> bool:
        if run.slanted or run.size <= WATERMARK_SIZE * usual or len(run.glyphs) < 3:
            return run.slanted
        box = run.box_of(run.glyphs)
        ink = box._replace(y0=box.y0 + 0.15 * box.height, y1=box.y1 - 0.2 * box.height)
        crossed = [each for each in small if 2 * each.height < box.height and ink.y0 < each.mid_y < ink.y1]
        return any(ink.x_overlap(each) > run.size for each in crossed)

    watermarks = [run for run in runs if is_watermark(run)]
    apart = set(watermarks)
    return [run for run in runs if run not in apart], watermarks


def with_accents(runs: list[Run]) -> list[Run]:
    """TeX's own fonts have no accented letters, so it draws an accent, moves back, and draws the letter."""
    for run in runs:
        accents = [glyph for glyph in run.glyphs if glyph.text in _ACCENTS] if run.level else []
        for accent in accents:
            at = run.glyphs.index(accent)
            beside = (each for each in run.glyphs[max(0, at - 1) : at + 2] if each is not accent)
            letter = next((each for each in beside if each.box.x0 < accent.box.mid_x < each.box.x1), None)
            if letter and letter.text.isalpha():
                letter.text = unicodedata.normalize("NFC", letter.text.replace("ı", "i") + _ACCENTS[accent.text])
                del run.glyphs[at]
                if run.glyphs[at : at + 1] == [letter]:
                    letter.spaced = accent.spaced
                elif at < len(run.glyphs):
                    run.glyphs[at].spaced = run.glyphs[at].box.x0 - letter.box.x1 > SPACE * letter.size
    return runs


def with_drop_capitals(runs: list[Run]) -> list[Run]:
    """Moves a large initial to the start of the first of the lines that stand beside it."""
    level = [run for run in runs if run.level]
    moved = set()
    for run in level:
        initial = _initial(run)
        if not initial:
            continue
        letter = initial[-1]
        beside = [
            other
            for other in level
            if (first := other.glyphs[len(initial) if other is run and len(run.glyphs) > len(initial) else 0]).size
            < letter.size / CAPITAL_SIZE
            and -0.7 * first.size < first.box.x0 - letter.box.x1 < 1.5 * first.size
            and letter.box.y0 < first.y < letter.y + 0.5 * first.size
        ]
        if not beside:
            continue
        top = min(beside, key=lambda other: other.glyphs[-1].y)
        rest = top.glyphs[len(initial) :] if top is run else top.glyphs
        first = rest[0]
        if len(beside) < 2 and not (first.text.islower() and first.box.x0 - letter.box.x1 < 0.3 * first.size):
            continue
        first.spaced = _is_a_word(letter.text, top.only(rest), beside)
        moved.update(initial)
        copies = [replace(glyph, y=first.y, size=first.size) for glyph in initial]
        top.glyphs = [*copies, *rest]
    return without(runs, moved)


def _initial(run: Run) -> list[Glyph]:
    """A capital, with any quotation mark before it, that is alone or much larger than what follows."""
    count = 1 if run.glyphs[0].text.isalnum() else 2
    initial, after = run.glyphs[:count], run.glyphs[count : count + 1]
    letter = initial[-1]
    return initial if letter.text.isupper() and all(CAPITAL_SIZE * each.size < letter.size for each in after) else []


def _is_a_word(capital: str, line: Run, paragraph: list[Run]) -> bool:
    if capital not in _ONE_LETTER_WORDS:
        return False
    text = " ".join("".join(glyph.text for glyph in word) for run in paragraph for word in word_glyphs(run))
    lexicon = Lexicon([*rank_languages(text)][:1] or ["en"])
    rest = "".join(glyph.text for glyph in next(word_glyphs(line)) if glyph.text.isalpha())
    # A word of one letter starts about one sentence in a hundred, which is two powers of ten.
    return lexicon.zipf(rest) > (lexicon.zipf(capital + rest) + 2 if lexicon.zipf(capital + rest) else 0)


def with_superscripts(runs: list[Run]) -> list[Run]:
    """An exponent or a footnote mark would otherwise stand apart, or become part of the number before it."""
    level = [run for run in runs if run.level]
    rows = defaultdict(list)
    for run in level:
        rows[round(run.glyphs[0].y / 8)].append(run)
    adopted = set()
    for run in level:
        first = run.glyphs[0]
        if len(run.glyphs) <= 12:
            reach = range(round(first.y / 8) - 1, round((first.y + 2 * first.size) / 8) + 2)
            hosts = (host for row in reach for host in rows.get(row, ()) if host is not run and host not in adopted)
            if any(_adopts(host, run) for host in hosts):
                adopted.add(run)
    for run in level:
        if run not in adopted:
            _raise(run.glyphs)
    return [run for run in runs if run not in adopted]


def _is_raised(glyph: Glyph, beside: Glyph) -> bool:
    rise = (beside.y - glyph.y) / beside.size
    return 0.2 < rise < 0.75 and 0.3 * beside.size < glyph.size < RAISED_SIZE * beside.size


def _adopts(host: Run, run: Run) -> bool:
    first, last = run.glyphs[0], run.glyphs[-1]
    if not host.glyphs[0].box.x0 < first.box.x0 < host.glyphs[-1].box.x1 + first.size:
        return False
    at = sum(glyph.box.mid_x < first.box.x0 for glyph in host.glyphs)
    before, after = host.glyphs[at - 1], host.glyphs[at : at + 1]
    gap = (first.box.x0 - before.box.x1) / before.size
    if not (-0.2 < gap < 0.35 and all(_is_raised(glyph, before) for glyph in run.glyphs)):
        return False
    first.spaced = False
    for glyph in after:
        glyph.spaced = glyph.box.x0 - last.box.x1 > 0.15 * glyph.size
    host.glyphs[at:at] = run.glyphs
    return True


def _raise(glyphs: list[Glyph]) -> None:
    if len({glyph.y for glyph in glyphs}) == 1:
        return
    raised = set()
    # A mark is raised against the text before it or, at the start of a word, the text after it.
    for way in (glyphs, glyphs[::-1]):
        base = way[0]
        for last, glyph in pairwise(way):
            gap = max(glyph.box.x0 - last.box.x1, last.box.x0 - glyph.box.x1)
            if gap < 0.6 * base.size and (glyph.y != base.y and _is_raised(glyph, base)):
                raised.add(glyph)
            elif glyph not in raised:
                base = glyph
    for is_raised, group in groupby(glyphs, raised.__contains__):
        stretch = list(group)
        text = "".join(glyph.text for glyph in stretch)
        if is_raised and (any(map(str.isdigit, text)) or not any(map(str.isalpha, text))):
            for glyph in stretch:
                glyph.text = glyph.text.translate(_RAISED)


def line_of(run: Run) -> Line:
    words = []
    for at, glyphs in enumerate(word_glyphs(run)):
        text = "".join([glyph.text for glyph in glyphs])
        if not text.isascii():
            text = unicodedata.normalize("NFC", text).replace("\xad", "-")
        words.append(Word(text, run.box_of(glyphs), joined=at > 0 and not glyphs[0].spaced))
    return Line(tuple(words))


def cut_at_gutters(words: Iterable[Word]) -> Iterator[Line]:
    piece: list[Word] = []
    last: Box | None = None
    for word in words:
        box = word.box
        if last and box and max(box.x0 - last.x1, last.x0 - box.x1) > GUTTER * box.height:
            yield Line(tuple(piece))
            piece = []
        piece.append(word)
        last = box
    yield Line(tuple(piece))
