"""The trial: where the built-in recogniser stumbles, other readers get a few lines, and the judge ranks them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.stretches import is_pattern, stretch_of
from ocr_eval_mcp.model import Line, mean_confidence, text_of
from ocr_eval_mcp.pipeline.packs import SHORTEST_WORD, Packs, expected_error, has_real_words, listed_letters, pack_error
from ocr_eval_mcp.pipeline.script import GREEK_WORD, Stretch, looks_like_fraktur, unread_length
from ocr_eval_mcp.recognition.lines import LineReader
from ocr_eval_mcp.text.languages import FRAKTUR, LANGUAGES, RAPIDOCR_SCRIPTS, is_in_script
from ocr_eval_mcp.text.lexicon import rank_languages, word_list
from ocr_eval_mcp.text.words import bag

SAMPLE_LINES, TRIAL_LINES, NOMINATING_LINES, NOMINEES = 8, 5, 3, 3
# In line heights: how much of a line is shown to all packs at once, and the least print to name a script by.
NOMINATING_LENGTH, LEAST_WRITING = 10, 3
# A trial costs time, so it is held only if this share of the sample is unread, or the rest is this unsure.
MOSTLY, POOR = 0.5, 0.7
# Every pack makes letters of any ink. Past this expected error, it needs listed words or the script detector too.
PLAINLY_READ = 0.15
# In expected error: what a pack must gain over that of the language which the words point to.
CLEAR_GAIN = 0.02
# And what it loses if none of this many words are its own.
NO_WORDS, ENOUGH_WORDS = 0.15, 10
MOST_STRETCHES = 4


@dataclass(frozen=True)
class Script:
    """What the trial found of the page's main script, if that is one which the built-in recogniser lacks."""

    # The language whose pack read it best or, if no pack is here, the one to install.
    language: str = ""
    upside_down: bool = False
    # Much of the writing gave no letters, and nothing tells what it is.
    is_unknown: bool = False


class Result(NamedTuple):
    error: float
    language: str
    lines: list[Line]


def own_error(reader: LineReader, regions: Sequence[LineRegion]) -> float:
    """That of the built-in recogniser, for which print without letters is wholly wrong."""
    unread = sum(unread_length(reader, region) for region in regions) / sum(region.aspect for region in regions)
    return unread + (1 - unread) * expected_error(reader.read(regions))


def has_strange_writing(reader: LineReader) -> bool:
    """For figures, in which the detector takes parts of photographs for letters: a line, but no word of a list."""
    lines = [region for region in reader.found.spread(SAMPLE_LINES) if region.aspect >= LEAST_WRITING]
    return not all(is_pattern(region.crop(reader.found.pixels)) for region in lines) and not _latin_letters(
        reader.read(lines)
    )


def _latin_letters(lines: Sequence[Line]) -> int:
    """Those in listed words, which the recogniser does not make of another script."""
    text = text_of(lines)
    return listed_letters(bag(text).elements(), ["en", *list(rank_languages(text))[:1]])


def main_script(reader: LineReader, packs: Packs, asked: Sequence[str]) -> Script:
    sample = reader.found.spread(SAMPLE_LINES)
    confidence = mean_confidence(word for line in reader.read(sample) for word in line.words)
    unread = {region: unread_length(reader, region) for region in sample}
    is_unread = sum(unread.values()) > MOSTLY * sum(region.aspect for region in sample)
    if not is_unread and (confidence is None or confidence > POOR or reader.statistics.is_cjk):
        return Script()
    regions = sorted(sample, key=lambda region: -unread[region] - region.aspect / 10)[:TRIAL_LINES]
    told = [code for code in asked if LANGUAGES[code].script not in RAPIDOCR_SCRIPTS and packs.has(code)]
    to_beat = own_error(reader, regions)
    ways = [regions, [region.reversed() for region in regions]] if is_unread else [regions]
    best, way = _best_pack(packs, ways, told)
    if best.error < to_beat and told:
        return Script(best.language, way is not regions)
    is_plain = best.error < PLAINLY_READ or has_real_words(text_of(best.lines), best.language)
    if best.error < to_beat and is_plain:
        return Script(_best_language(packs, way, best), way is not regions)
    if not is_unread:
        return Script()
    is_greek = sum(bool(GREEK_WORD.search(line.text)) for line in reader.read(sample)) > len(sample) / 2
    guess = "Greek" if is_greek else packs.script_of([region for region in regions if unread[region]], is_page=True)
    if best.error < min(to_beat, MOSTLY) and guess in ("", "Bengali"):
        guess = _script(best)
    if installed := packs.of_script(guess):
        best, way = _best_pack(packs, ways, installed[:1])
        if best.error < to_beat and not _is_blurred_latin(reader.read(sample), best):
            return Script(_best_language(packs, way, best), way is not regions)
    wanted = packs.missing(guess)
    return Script(wanted, is_unknown=not wanted)


def _is_blurred_latin(own: Sequence[Line], best: Result) -> bool:
    """A pack that reads badly too must at least find more words."""
    found = listed_letters(bag(text_of(best.lines)).elements(), [best.language])
    return best.error >= MOSTLY and _latin_letters(own) > found + SHORTEST_WORD


def _script(result: Result) -> str:
    return LANGUAGES[result.language].script


def _tried(packs: Packs, regions: Sequence[LineRegion], language: str) -> Result:
    lines = packs.read(regions, language)
    return Result(pack_error(regions, lines, language), language, lines)


def _openings(regions: Sequence[LineRegion]) -> list[LineRegion]:
    return [stretch_of(region, 0, min(1, NOMINATING_LENGTH / region.aspect)) for region in regions]


def _best_pack(
    packs: Packs, ways: Sequence[Sequence[LineRegion]], languages: Sequence[str]
) -> tuple[Result, Sequence[LineRegion]]:
    """Of these languages, or else of any; and which way up. It stops at a reading that leaves no doubt."""
    best, best_way = Result(1.0, "en", []), ways[0]
    for way in ways:
        for language in languages or packs.nominate(_openings(way[:NOMINATING_LINES]))[:NOMINEES]:
            result = _tried(packs, way, language)
            if result.error < best.error:
                best, best_way = result, way
            if best.error < PLAINLY_READ or (
                best.error < MOSTLY and has_real_words(text_of(best.lines), best.language)
            ):
                return best, best_way
    return best, best_way


def _best_language(packs: Packs, regions: Sequence[LineRegion], first: Result) -> str:
    """Among the packs of the script that won."""
    installed = packs.of_script(_script(first))
    likely = [code for code in rank_languages(text_of(first.lines)) if code in installed]
    results = [
        first if code == first.language else _tried(packs, regions, code)
        for code in list(dict.fromkeys([*likely[:2], first.language, *installed]))[:NOMINEES]
    ]
    # A pack that is sure of its letters, but finds none of its own words, is that of a neighbouring language.
    results = [each._replace(error=each.error + NO_WORDS) if _lacks_its_words(each) else each for each in results]
    best = min(results, key=lambda result: result.error)
    return (best if best.error < results[0].error - CLEAR_GAIN else results[0]).language


def _lacks_its_words(result: Result) -> bool:
    text = text_of(result.lines)
    is_enough = len(text.split()) >= ENOUGH_WORDS and bool(word_list(result.language))
    return is_enough and not has_real_words(text, result.language)


def is_fraktur(reader: LineReader, lines: Sequence[Line], packs: Packs) -> bool:
    """The recogniser's slips raise the question. If the packs are here, that for Fraktur must beat a roman one."""
    if not looks_like_fraktur(lines):
        return False
    roman = [code for code in ("de", "en") if packs.has(code)]
    if not roman or not packs.has(FRAKTUR):
        return True
    regions = reader.found.spread(TRIAL_LINES)
    return _tried(packs, regions, FRAKTUR).error < _tried(packs, regions, roman[0]).error


def foreign_words(reader: LineReader, packs: Packs, stretches: Sequence[Stretch]) -> dict[Stretch, Result]:
    """For each stretch that a pack reads better, its reading; or, with no lines, the language to install."""
    found: dict[Stretch, Result] = {}
    for hint in dict.fromkeys(stretch.hint for stretch in stretches if stretch.hint):
        hinted = [stretch for stretch in stretches if stretch.hint == hint]
        if packs.has(hint):
            found |= _won(reader, packs, hinted, hint)
        else:
            found |= dict.fromkeys(hinted, Result(1.0, hint, []))
    left = sorted((each for each in stretches if each not in found), key=lambda each: -each.region.aspect)
    shown = _openings([stretch.region for stretch in left[:MOST_STRETCHES]])
    for language in packs.nominate(shown, POOR)[:NOMINEES] if left else ():
        found |= _won(reader, packs, [stretch for stretch in left if stretch not in found], language)
    # A pack that has won somewhere is believed on worn words too.
    for language in dict.fromkeys(result.language for result in found.values() if result.lines):
        found |= _won(reader, packs, [each for each in left if each not in found], language, MOSTLY)
    blank = [each for each in left if each not in found and each.is_print]
    if sum(stretch.region.aspect for stretch in blank) < LEAST_WRITING:
        return found
    wanted = packs.missing(packs.script_of([stretch.region for stretch in blank[:MOST_STRETCHES]], is_page=False))
    return found | dict.fromkeys(blank if wanted else (), Result(1.0, wanted, []))


def _won(
    reader: LineReader, packs: Packs, stretches: Sequence[Stretch], language: str, worst: float = PLAINLY_READ
) -> dict[Stretch, Result]:
    won = {}
    script = LANGUAGES[language].script
    for stretch, line in zip(stretches, packs.read([each.region for each in stretches], language), strict=True):
        error = pack_error([stretch.region], [line], language)
        letters = [char for char in line.text if is_in_script(char, script) and not char.isascii()]
        is_real = has_real_words(line.text, language)
        if stretch.hint == language:
            # The recogniser is sure of these, but has no letters for them.
            wins = is_real or (bool(letters) and error < MOSTLY)
        elif is_real:
            wins = error < MOSTLY
        else:
            wins = len(set(letters)) > 1 and error < min(worst, own_error(reader, [stretch.region]))
        if wins:
            won[stretch] = Result(error, language, [line])
    return won
