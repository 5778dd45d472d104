"""Noticing print in a script that RapidOCR lacks, and finding out which it is."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ocr_eval_mcp.engines.registry import Spec
from ocr_eval_mcp.engines.tesseract.engine import Tesseract
from ocr_eval_mcp.engines.tesseract.reading import Session
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.model import Line, mean_confidence
from ocr_eval_mcp.recognition.lines import LineReader, strength
from ocr_eval_mcp.text.languages import LANGUAGES, RAPIDOCR_SCRIPTS
from ocr_eval_mcp.text.lexicon import rank_languages

# In line heights: unread print that makes a line doubtful, and that makes a page so.
UNREAD_IN_LINE, UNREAD_ON_PAGE = 3, 10
TRIAL_LINES = 4
GUESS_SHARE = 0.2
READS_WELL = 0.72
# Where Tesseract cannot guess a script, the packs of these are tried.
LIKELY_SCRIPTS = ("Cyrillic", "Arabic", "Hangul", "Greek", "Hebrew", "Devanagari", "Thai")
_GREEK_WORD = re.compile("[α-ωΑ-Ω]{3}")


@dataclass(frozen=True)
class Script:
    """`language` is the installed one that read the print well or, with `readable` off, the one to install."""

    name: str = ""
    language: str = ""
    readable: bool = False
    upside_down: bool = False
    # Whether there was doubtful print to look into.
    examined: bool = False


def doubtful_regions(reader: LineReader, regions: Sequence[LineRegion]) -> list[LineRegion]:
    """Those whose print gave no letters, or gave Greek, whose accents the alphabet lacks; none if they are few."""
    amounts = {
        region: region.aspect if _GREEK_WORD.search(recognition.line.text) else recognition.unread
        for region, recognition in zip(regions, reader.recognise(regions), strict=True)
        if region.is_level
    }
    doubtful = sorted(
        (region for region in amounts if amounts[region] >= UNREAD_IN_LINE), key=lambda region: -amounts[region]
    )
    enough = min(UNREAD_ON_PAGE, 0.25 * sum(region.aspect for region in reader.found.strips))
    return doubtful if sum(amounts[region] for region in doubtful) >= enough else []


@dataclass(frozen=True)
class ScriptFinder:
    tesseracts: Sequence[Spec]
    scratch: Path
    asked: tuple[str, ...]

    def identify(self, reader: LineReader, doubtful: Sequence[LineRegion], either_way: bool = False) -> Script:
        is_greek = any(_GREEK_WORD.search(line.text) for line in reader.read(doubtful))
        if not self.tesseracts:
            return Script("Greek", "el", examined=True) if is_greek else Script(examined=True)
        guess = "Greek" if is_greek else self._session().script_of(reader.found.pixels, doubtful[: 3 * TRIAL_LINES])
        trial = list(doubtful[:TRIAL_LINES])
        ways = [*trial, *(region.reversed() for region in trial if either_way)]
        to_beat = 1.2 * sum(map(strength, reader.read(trial)))
        for language in self._candidates(guess):
            try:
                lines = self._session(language).read_each(reader.found.pixels, ways, [language])
            except OcrError:
                continue
            upright, inverted = lines[: len(trial)], lines[len(trial) :]
            best = max(upright, inverted, key=_total_strength)
            reads_well = _confidence(best) >= READS_WELL and _total_strength(best) > to_beat
            if (reads_well or (is_greek and language == "el")) and _is_foreign(best):
                return self._read_as(language, best, best is inverted)
        wanted = next((code for code, language in LANGUAGES.items() if language.script == guess), "")
        # Tesseract names a script for a barcode too, so its guess counts only for a good part of the page.
        is_much = sum(region.length for region in doubtful) > GUESS_SHARE * sum(
            region.length for region in reader.found.strips if reader.has_read(region)
        )
        if wanted and is_much and guess not in RAPIDOCR_SCRIPTS and not self._installed(guess):
            return Script(guess, wanted, examined=True)
        return Script(examined=True)

    def _session(self, language: str = "") -> Session:
        """Of the first Tesseract that has the language, or else of any."""
        engine = min(self.tesseracts, key=lambda spec: bool(spec.probe.lacks([language]))).engine()
        assert isinstance(engine, Tesseract)
        return engine.session(self.scratch)

    def _installed(self, script: str) -> list[str]:
        return [
            code for spec in self.tesseracts for code in spec.probe.languages or () if LANGUAGES[code].script == script
        ]

    def _candidates(self, guess: str) -> list[str]:
        """The language asked for, or else one installed language of each script that it could be."""
        if asked := [code for code in self.asked if LANGUAGES[code].script not in RAPIDOCR_SCRIPTS]:
            return asked
        scripts = dict.fromkeys(script for script in (guess, *LIKELY_SCRIPTS) if script not in RAPIDOCR_SCRIPTS)
        return [code for script in scripts for code in self._installed(script)[:1]]

    def _read_as(self, tried: str, lines: Sequence[Line], upside_down: bool) -> Script:
        script = LANGUAGES[tried].script
        ranked = rank_languages(" ".join(line.text for line in lines))
        language = next((code for code in ranked if code in self._installed(script)), tried)
        return Script(script, language, True, upside_down, True)


def _total_strength(lines: Sequence[Line]) -> float:
    return sum(map(strength, lines))


def _confidence(lines: Sequence[Line]) -> float:
    return mean_confidence(word for line in lines for word in line.words) or 0.0


def _is_foreign(lines: Sequence[Line]) -> bool:
    text = "".join(word.text for line in lines for word in line.words)
    return sum(char.isalpha() and not char.isascii() for char in text) > max(2, 0.15 * len(text))
