"""Lines in two scripts, pieced together from the reader that won each part."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import median

from ocr_eval_mcp.geometry import enclosing
from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.stretches import MARGIN, holds
from ocr_eval_mcp.model import Line, Word, join_words
from ocr_eval_mcp.pipeline.packs import Packs, expected_error
from ocr_eval_mcp.pipeline.script import LOOK_ALIKES, SURE, UNSURE, lacks_letters, letters_of, mixed_lines
from ocr_eval_mcp.pipeline.trial import Result, foreign_words
from ocr_eval_mcp.recognition.lines import LineReader
from ocr_eval_mcp.recognition.proofing.upside_down import upside_down_lines
from ocr_eval_mcp.recognition.rescoring import rescored
from ocr_eval_mcp.text.languages import is_right_to_left
from ocr_eval_mcp.text.lexicon import Lexicon, word_list
from ocr_eval_mcp.text.words import has_digit

MISREAD = 0.1
COMMON_ZIPF = 4
# On a page that its pack reads worse than this, a doubtful word is no sign of another script.
CLEAR_PAGE = 0.85


@dataclass(frozen=True)
class MixedLine:
    """A line with words in a script that is not the page's main one."""

    region: LineRegion
    # Where those words are, with their language and, if its pack is here, what that read.
    foreign: dict[LineRegion, Result]
    # The whole line, if the packs for any of them are here.
    line: Line | None


def find_mixed_lines(reader: LineReader, packs: Packs, languages: Sequence[str]) -> tuple[MixedLine, ...]:
    lexicon = Lexicon(languages)
    lines = mixed_lines(reader, lexicon)
    # Latin print on its head looks foreign.
    for region in upside_down_lines(reader) if lines else ():
        lines.pop(region, None)
    results = foreign_words(reader, packs, [part for parts in lines.values() for part in parts if part.is_foreign])
    mixed = []
    for region, parts in lines.items():
        foreign = {part.region: results[part] for part in parts if part in results}
        read = {part: results[part].lines[0] for part in parts if part in results and results[part].lines}
        if read:
            pieces = [read.get(part) or rescored(reader.read([part.region])[0], lexicon) for part in parts]
            mixed.append(MixedLine(region, foreign, Line(tuple(word for piece in pieces for word in piece.words))))
        elif foreign:
            mixed.append(MixedLine(region, foreign, None))
    return tuple(mixed)


def with_foreign_words(lines: Sequence[Line], mixed: Sequence[MixedLine]) -> list[Line]:
    pieced = {each.region: each.line for each in mixed if each.line}
    if not pieced:
        return list(lines)
    rest = (replace(line, words=tuple(word for word in line.words if not _lies_in(word, pieced))) for line in lines)
    return [*(line for line in rest if line.words), *pieced.values()]


def with_pack_words(lines: Sequence[Line], mixed: Sequence[MixedLine]) -> list[Line]:
    """For Tesseract's own reading. With several packs at once it often settles for the first one's letters."""
    read = {region: result.lines[0] for each in mixed for region, result in each.foreign.items() if result.lines}
    unplaced = dict(read)

    def replaced(word: Word) -> tuple[Word, ...]:
        region = next((region for region in read if _lies_in(word, [region])), None)
        return unplaced.pop(region, Line(())).words if region else (word,)

    placed = [replace(line, words=tuple(new for word in line.words for new in replaced(word))) for line in lines]
    return [line for line in (*placed, *unplaced.values()) if line.words]


def with_doubts(lines: Sequence[Line], regions: Sequence[LineRegion]) -> list[Line]:
    """However sure an engine is of words in a script that it lacks, they are wrong."""
    if not regions:
        return list(lines)

    def doubted(word: Word) -> Word:
        return replace(word, confidence=MISREAD, harmless_doubt=0.0, lattice="") if _lies_in(word, regions) else word

    return [replace(line, words=tuple(map(doubted, line.words))) for line in lines]


def _lies_in(word: Word, regions: Iterable[LineRegion]) -> bool:
    return word.box is not None and any(holds(region, word.box.mid_x, word.box.mid_y) for region in regions)


def with_latin_words(lines: Sequence[Line], reader: LineReader, language: str) -> list[Line]:
    """A pack spells Latin words in its own letters, so the built-in recogniser is tried on each that it doubts."""
    confidences = [word.confidence or 0 for line in lines for word in line.words]
    if not confidences or median(confidences) < CLEAR_PAGE:
        return list(lines)
    return [replace(line, words=tuple(_latin_words(line, reader, language))) for line in lines]


def _latin_words(line: Line, reader: LineReader, language: str) -> Iterator[Word]:
    groups: list[list[Word]] = []
    for word in line.words:
        if not word.joined or not groups:
            groups.append([])
        groups[-1].append(word)
    rivals = [_latin_reading(group, reader, language) for group in groups]
    for has_rival, run in groupby(zip(groups, rivals, strict=True), lambda pair: pair[1] is not None):
        pairs = list(run)
        latin = [word for _, rival in pairs if rival for word in rival.words]
        # Look-alikes go with their neighbours.
        if has_rival and not LOOK_ALIKES.fullmatch(letters_of(join_words(latin))):
            ordered = reversed(pairs) if is_right_to_left(line.text) else pairs
            yield from (word for _, rival in ordered if rival for word in rival.words)
        else:
            yield from (word for group, _ in pairs for word in group)


def _latin_reading(words: Sequence[Word], reader: LineReader, language: str) -> Line | None:
    own, box = Line(tuple(words)), enclosing(word.box for word in words)
    is_common = Lexicon([language]).zipf(letters_of(own.text)) > COMMON_ZIPF or not word_list(language)
    is_code = has_digit(own.text) and bool(letters_of(own.text))
    if box is None or (is_common and not is_code and (own.confidence or 0) > SURE) or box.width < box.height / 2:
        return None
    margin = MARGIN * box.height / 2
    region = LineRegion.around(box._replace(x0=box.x0 - margin, x1=box.x1 + margin))
    rival, unread = reader.recognise([region])[0]
    if unread or not rival.text.isascii() or not any(map(str.isalpha, rival.text)) or lacks_letters(region, rival.text):
        return None
    lexicon = Lexicon(["en"])
    is_twin = LOOK_ALIKES.fullmatch(letters_of(rival.text)) and (is_code or lexicon.zipf(rival.text) > COMMON_ZIPF)
    is_better = (rival.confidence or 0) > UNSURE and expected_error([rival]) < expected_error([own], language)
    return rescored(rival, lexicon) if is_twin or is_better else None
