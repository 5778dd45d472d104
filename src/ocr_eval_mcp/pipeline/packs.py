"""Tesseract's language packs as readers on trial, and the error that the judge expects of a reading."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ocr_eval_mcp.engines.registry import Spec
from ocr_eval_mcp.engines.tesseract.engine import Tesseract
from ocr_eval_mcp.engines.tesseract.letters import restored
from ocr_eval_mcp.engines.tesseract.reading import RAW_LINE, Session
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fusion import weights
from ocr_eval_mcp.fusion.readings import Readings
from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.page_image import Pixels
from ocr_eval_mcp.imaging.stretches import joined_script
from ocr_eval_mcp.model import Line, Page, Word
from ocr_eval_mcp.text.languages import LANGUAGES, LATIN_SCRIPTS, RAPIDOCR_SCRIPTS, is_in_script
from ocr_eval_mcp.text.lexicon import Lexicon
from ocr_eval_mcp.text.words import bag

# Of a trial reading's letters, the share that must be in listed words of the script. Short words are listed by luck.
LISTED_SHARE, SHORTEST_WORD = 0.1, 5
USUAL_WORD = 5


def expected_error(lines: Sequence[Line], language: str = "en") -> float:
    """The judge's first estimate of the word error, from this reading alone."""
    if not any(line.words for line in lines):
        return 1.0
    readings = Readings([Page("trial", 0, 0, tuple(line for line in lines if line.words), lang=language)])
    return min(1.0, weights.score(weights.load()["prior"], readings.prior_features(readings.all[0])))


def _in_words(line: Line) -> Line:
    """Tesseract rates a word by its worst letter, but Thai letter by letter, which would flatter that pack."""
    words: list[Word] = []
    for word in line.words:
        if words and word.joined and len(words[-1].text) < USUAL_WORD:
            confidence = min(words[-1].confidence or 0, word.confidence or 0)
            words[-1] = replace(words[-1], text=words[-1].text + word.text, confidence=confidence)
        else:
            words.append(word)
    return Line(tuple(words))


def pack_error(regions: Sequence[LineRegion], lines: Sequence[Line], language: str) -> float:
    """A line counts as wholly wrong unless it is in the pack's script, as a pack makes digits of any other."""
    script = LANGUAGES[language].script
    read = {
        region: _in_words(line)
        for region, line in zip(regions, lines, strict=True)
        if 2 * sum(is_in_script(char, script) for char in line.text) > sum(map(str.isalnum, line.text))
    }
    share = sum(region.aspect for region in read) / sum(region.aspect for region in regions)
    return 1 - share * (1 - expected_error(list(read.values()), language))


def listed_letters(words: Iterable[str], languages: Sequence[str]) -> int:
    lexicon = Lexicon(languages)
    # Decomposed, a Korean syllable counts as its letters.
    long = (word for word in words if len(unicodedata.normalize("NFD", word)) >= SHORTEST_WORD)
    return sum(len(word) for word in long if word.isalpha() and lexicon.zipf(word))


def has_real_words(text: str, language: str) -> bool:
    """For a language whose letters are not ASCII."""
    foreign = [word for word in bag(text).elements() if not word.isascii()]
    return listed_letters(foreign, [language]) > LISTED_SHARE * sum(map(str.isalpha, text))


def first_language(script: str) -> str:
    return next((code for code, language in LANGUAGES.items() if language.script == script), "")


@dataclass(frozen=True)
class Packs:
    """Those of all the Tesseracts here, for the lines of one page."""

    tesseracts: Sequence[Spec]
    scratch: Path
    pixels: Pixels

    def has(self, language: str) -> bool:
        return any(not spec.probe.lacks([language]) for spec in self.tesseracts)

    def of_script(self, script: str) -> list[str]:
        return [code for code, language in LANGUAGES.items() if language.script == script and self.has(code)]

    def read(self, regions: Sequence[LineRegion], language: str) -> list[Line]:
        return restored(self._read(self._spec(language), regions, [language]), [language])

    def nominate(self, regions: Sequence[LineRegion], least_confidence: float = 0.0) -> list[str]:
        """A language of each script that could be here, likeliest first.

        One run has a pack of every script, and Tesseract keeps the best one's reading of each word.
        """
        scripts = dict.fromkeys(each.script for each in LANGUAGES.values())
        foreign = (script for script in scripts if script not in (*RAPIDOCR_SCRIPTS, *LATIN_SCRIPTS))
        languages = [code for script in foreign for code in self.of_script(script)[:1]]
        votes: Counter[str] = Counter()
        for spec in dict.fromkeys(map(self._spec, languages)):
            own = [code for code in languages if self._spec(code) == spec]
            for word in (
                word for line in self._read(spec, regions, own, at_once=True) for word in _in_words(line).words
            ):
                confidence = word.confidence or 0
                if confidence > least_confidence and len(unicodedata.normalize("NFD", word.text)) > 2:
                    for code in own:
                        letters = sum(is_in_script(char, LANGUAGES[code].script) for char in word.text)
                        votes[code] += round(100 * confidence**2) * letters
        return [code for code, count in votes.most_common() if count]

    def script_of(self, regions: Sequence[LineRegion], is_page: bool) -> str:
        """A guess that needs no pack, if it is a script that RapidOCR lacks."""
        joined = joined_script([region.crop(self.pixels) for region in regions])
        # Bengali hangs from a stroke too, but Tesseract takes much Devanagari for it, so that pack comes first.
        if joined == "Devanagari" and self.of_script(joined) and self._detected(regions) == "Bengali":
            return "Bengali"
        if joined:
            return joined
        # These are what Tesseract makes of a smudge or a scrawl.
        suspect = ("Bengali",) if is_page else ("Bengali", "Devanagari", "Arabic")
        guess = self._detected(regions)
        return "" if guess in suspect else guess

    def _detected(self, regions: Sequence[LineRegion]) -> str:
        """Tesseract names a script for any ink, but seldom the same wrong one at two sizes."""
        if not self.tesseracts:
            return ""
        session = self._session(self.tesseracts[0])
        script = session.script_of(self.pixels, regions, 1.0)
        if script in RAPIDOCR_SCRIPTS or not first_language(script):
            return ""
        return script if script == session.script_of(self.pixels, regions, 1.6) else ""

    def missing(self, script: str) -> str:
        """The language to install for a script, unless it has a pack."""
        return "" if self.of_script(script) else first_language(script)

    def _spec(self, language: str) -> Spec:
        return next(spec for spec in self.tesseracts if not spec.probe.lacks([language]))

    def _session(self, spec: Spec) -> Session:
        engine = spec.engine()
        assert isinstance(engine, Tesseract)
        return engine.session(self.scratch)

    def _read(
        self, spec: Spec, regions: Sequence[LineRegion], languages: Sequence[str], at_once: bool = False
    ) -> list[Line]:
        session = self._session(spec)
        try:
            if at_once:
                return session.read_once(self.pixels, regions, languages, psm=RAW_LINE)
            return session.read_each(self.pixels, regions, languages, shortest=0)
        except OcrError:
            # A pack that fails loses the trial, and the page is still read.
            return [Line(())] * len(regions)
