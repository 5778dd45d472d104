"""Noticing, in what the built-in recogniser read, the signs of print that it was not made for."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, pairwise
from statistics import median

from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.stretches import MARGIN, is_pattern, stretch_of, word_spans
from ocr_eval_mcp.model import Line, Word
from ocr_eval_mcp.recognition.lines import LineReader
from ocr_eval_mcp.recognition.protocol import LineRecognition
from ocr_eval_mcp.text.languages import is_unspaced
from ocr_eval_mcp.text.lexicon import Lexicon, word_list

# In line heights: unread print that makes a line doubtful, and the widest Latin letter, the shortest foreign word.
UNREAD_IN_LINE, WIDEST_LETTER, SHORTEST = 2, 0.85, 1.2
SURE, UNSURE, JUNK = 0.9, 0.85, 0.5
# On a page with more doubtful words than this share, one more is no sign of anything.
CLEAR_PAGE = 0.005
BLACKLETTER_SLIPS = 0.02
LONG_LINE, LIKE_SIZE = 10, 1.3
EVERYDAY_ZIPF = 5.5
GREEK_WORD = re.compile("[α-ωΑ-Ω]{3}|[α-ω]{2}[a-zá]|[a-zá][α-ω]{2}")
# All that the recogniser makes of Cyrillic.
LOOK_ALIKES = re.compile("[ABCEHKMNOPTXYΠΓΦabcehkmnopruxyíπ036]+")
_LETTERS = re.compile(r"[^\W\d_]+")
_TONE_MARKS = re.compile("[\u1ea0-\u1ef9]")
_SYLLABLE = re.compile("(ngh?|[cknpt]h|tr|gi|qu|[bcdđghklmnrstvx])?[aeiouy]{0,3}(ng|nh|ch|[cmnpt])?")
_SLIPS = (("f", "s"), ("f", "k"), ("t", "k"), ("m", "w"), ("U", "A"), ("ß", "tz"))


@dataclass(frozen=True)
class Stretch:
    """Neighbouring words of a line, all of which the recogniser can read, or none."""

    region: LineRegion
    is_foreign: bool
    # The language that its reading points to, if any.
    hint: str = ""
    # Whether it is like the print around it, as a signature or a stamp is not.
    is_print: bool = True


def unread_length(reader: LineReader, region: LineRegion) -> float:
    """In line heights, how much of a line is writing that gave no letters, or none to be believed."""
    line, unread = reader.recognise([region])[0]
    if GREEK_WORD.search(line.text) and sum(not char.isascii() for char in line.text) > len(line.text) / 3:
        return region.aspect
    if line.words and (line.confidence or 0) < JUNK:
        unread = region.aspect
    return 0.0 if not unread or is_pattern(region.crop(reader.found.pixels)) else min(unread, region.aspect)


def looks_like_fraktur(lines: Sequence[Line]) -> bool:
    """Whether many words become German once a letter is put right that blackletter makes look like another."""
    lexicon = Lexicon(["de"])
    words = [word for line in lines for word in _LETTERS.findall(line.text) if len(word) > 2]
    slips = {
        word
        for word in set(words)
        if "ſ" in word or (not lexicon.zipf(word) and any(lexicon.zipf(each) > 4 for each in _unslipped(word)))
    }
    return len(slips) >= 2 and sum(word in slips for word in words) > BLACKLETTER_SLIPS * len(words)


def _unslipped(word: str) -> list[str]:
    return [
        word[: match.start()] + printed + word[match.end() :]
        for read, printed in _SLIPS
        for match in re.finditer(read, word)
    ]


def mixed_lines(reader: LineReader, lexicon: Lexicon) -> dict[LineRegion, list[Stretch]]:
    """The lines that seem to have words in another script, each cut into stretches."""
    regions = [region for region in reader.found.strips if region.is_level]
    read = dict(zip(regions, reader.recognise(regions), strict=True))
    garbled = {region: [word for word in read[region].line.words if _is_garbled(word, lexicon)] for region in regions}
    # Leaving out the two worst lines, which may be the ones looked for.
    counts = sorted(map(len, garbled.values()))
    is_clear = sum(counts[:-2]) <= CLEAR_PAGE * sum(len(each.line.words) for each in read.values())
    mixed = {}
    for region, (line, unread) in read.items():
        is_among_print = any(
            (word.confidence or 0) > JUNK and lexicon.zipf(letters_of(word.text)) > 4 and len(word.text) > 2
            for word in line.words
        )
        lone = [word for word in line.words if len(word.text) == 1 and word.text.isalpha() and _is_unsure(word)]
        has_junk = is_clear and is_among_print and any(_is_junk(word, region) for word in (*garbled[region], *lone))
        has_gap = unread >= (1 if is_clear and is_among_print else UNREAD_IN_LINE) and unread_length(reader, region) > 0
        mixed[region] = _vietnamese(line, region, lexicon)
        if not mixed[region] and (has_gap or has_junk or GREEK_WORD.search(line.text)):
            mixed[region] = _by_script(reader, region, lexicon, is_clear, median(each.height for each in regions))
    return {region: parts for region, parts in mixed.items() if any(part.is_foreign for part in parts)}


def letters_of(text: str) -> str:
    return "".join(filter(str.isalpha, text))


def _is_listed(text: str, lexicon: Lexicon) -> bool:
    return all(lexicon.zipf(part) for part in _LETTERS.findall(text))


def _has_listed_word(text: str, lexicon: Lexicon) -> bool:
    return any(len(part) > 4 and lexicon.zipf(part) for part in _LETTERS.findall(text))


def _is_unsure(word: Word) -> bool:
    return (word.confidence or 0) < UNSURE


def _is_garbled(word: Word, lexicon: Lexicon) -> bool:
    # The lists have most strings of two or three letters.
    is_word = (word.confidence or 0) > JUNK and _is_listed(word.text, lexicon)
    return _is_unsure(word) and len(letters_of(word.text)) > 1 and not is_word


def _is_junk(word: Word, region: LineRegion) -> bool:
    """Worn Latin print is garbled too, but gives a letter for each, and any letters."""
    letters, length = letters_of(word.text), word.box.width / region.height if word.box else 0.0
    if length < 2 or is_unspaced(letters):
        return False
    return _may_be_cyrillic(letters) or length > WIDEST_LETTER * len(word.text) or (word.confidence or 0) < 0.4


def _may_be_cyrillic(letters: str) -> bool:
    """In a longer word one letter may have no twin, as ш and б have none."""
    strays = len(LOOK_ALIKES.sub("", letters))
    return strays < 2 and len(letters) > 3 + 2 * strays and not letters.isupper()


def _by_script(
    reader: LineReader, region: LineRegion, lexicon: Lexicon, is_clear: bool, usual_height: float
) -> list[Stretch]:
    """Each word is read alone, since foreign neighbours spoil the reading even of Latin ones."""
    spans = word_spans(region.crop(reader.found.pixels))
    words = [stretch_of(region, *span) for span in spans]
    readings = reader.recognise(words)
    verdicts = [
        _is_foreign(each, word, lexicon, reader.statistics.is_cjk) for each, word in zip(readings, words, strict=True)
    ]
    marks = []
    for at, verdict in enumerate(verdicts):
        if verdict is None:
            before = next((each for each in reversed(verdicts[:at]) if each is not None), None)
            after = next((each for each in verdicts[at:] if each is not None), None)
            is_sure = (readings[at].line.confidence or 0) > SURE
            verdict = True in (before, after) and not (is_sure and False in (before, after))
        marks.append(verdict)
    hint = "el" if any(GREEK_WORD.search(each.line.text) for each in readings) else ""
    has_own_words = any(
        verdict is False and len(each.line.text) > 2 for verdict, each in zip(verdicts, readings, strict=True)
    )
    is_like_the_rest = usual_height / LIKE_SIZE < region.height < usual_height * LIKE_SIZE
    is_print = has_own_words or (is_like_the_rest and region.aspect > LONG_LINE / (2 if is_clear else 1))
    stretches = []
    for part, is_foreign in _runs(region, spans, marks):
        if is_foreign and not hint:
            text = reader.read([part])[0].text
            # On a worn page, only print that gives next to no letters is worth a trial.
            is_foreign = lacks_letters(part, text) or (is_clear and not _has_listed_word(text, lexicon))
        is_writing = part.aspect > SHORTEST and not is_pattern(part.crop(reader.found.pixels))
        stretches.append(Stretch(part, is_foreign and is_writing, hint, is_print))
    return stretches


def lacks_letters(region: LineRegion, text: str) -> bool:
    """Whether the print is too long for what was read in it."""
    return region.aspect - 2 * MARGIN > WIDEST_LETTER * len(text) + 0.15


def _is_foreign(reading: LineRecognition, region: LineRegion, lexicon: Lexicon, is_cjk: bool) -> bool | None:
    """None for what any script may give: numbers, signs, a letter or two that look alike, a word half guessed."""
    text, confidence = reading.line.text, reading.line.confidence or 0
    letters = letters_of(text)
    if is_unspaced(text):
        return not is_cjk or confidence < UNSURE or bool(reading.unread)
    if (region.aspect > SHORTEST and lacks_letters(region, text)) or GREEK_WORD.search(text):
        return True
    is_look_alike = LOOK_ALIKES.fullmatch(letters) is not None
    if not letters or (len(letters) < 3 and is_look_alike):
        return None
    if len(letters) < 3 or _is_listed(text, lexicon):
        return False if confidence > SURE else None
    return is_look_alike or confidence < SURE or (_may_be_cyrillic(letters) and not letters.isascii())


def _runs(
    region: LineRegion, spans: Sequence[tuple[float, float]], marks: Sequence[bool]
) -> list[tuple[LineRegion, bool]]:
    runs = [
        (mark, [span for _, span in run]) for mark, run in groupby(zip(marks, spans, strict=True), lambda pair: pair[0])
    ]
    return [(stretch_of(region, run[0][0], run[-1][1]), mark) for mark, run in runs]


def _vietnamese(line: Line, region: LineRegion, lexicon: Lexicon) -> list[Stretch]:
    """The recogniser drops a letter with a tone mark and stays sure of the rest, so only the spelling tells."""
    dropped, bare = _vietnamese_remains()
    texts = [letters_of(word.text) for word in line.words]
    if not any(text.lower() in dropped if text.isascii() else _bare(text) in bare for text in texts):
        return []
    marks: list[bool] = []
    for is_syllable, group in groupby(line.words, lambda word: _is_syllable(word.text, lexicon)):
        run = [letters_of(word.text) for word in group]
        odd = [text for text in run if is_syllable and len(run) > 1 and _is_odd_syllable(text, lexicon)]
        # One will do in a name.
        is_name = any(a.istitle() and b.istitle() and (a in odd or b in odd) for a, b in pairwise(run))
        marks += [len(odd) > 1 or is_name] * len(run)
    if not any(marks):
        return []
    left, _, right, _ = region.box()
    edges = [((a.box.x1 + b.box.x0) / 2 - left) / (right - left) for a, b in pairwise(line.words) if a.box and b.box]
    spans = list(zip([0.0, *edges], [*edges, 1.0], strict=True))
    return [Stretch(part, is_foreign, "vi") for part, is_foreign in _runs(region, spans, marks)]


def _bare(text: str) -> str:
    return letters_of(unicodedata.normalize("NFD", text.lower()))


def _is_syllable(text: str, lexicon: Lexicon) -> bool:
    if len(text) > 8 or not (bare := _bare(text)) or not _SYLLABLE.fullmatch(bare):
        return False
    return not text.islower() or lexicon.zipf(letters_of(text)) < EVERYDAY_ZIPF


def _is_odd_syllable(text: str, lexicon: Lexicon) -> bool:
    """No word of the page's language, but what is left of a Vietnamese one."""
    if len(text) < 2 or text.isupper() or lexicon.zipf(text):
        return False
    dropped, bare = _vietnamese_remains()
    return text.lower() in dropped or (not text.isascii() and _bare(text) in bare)


@cache
def _vietnamese_remains() -> tuple[set[str], set[str]]:
    marked = [word for word, zipf in word_list("vi").items() if zipf > 4 and not word.isascii()]
    return {_TONE_MARKS.sub("", word) for word in marked if _TONE_MARKS.search(word)}, set(map(_bare, marked))
