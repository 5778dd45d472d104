"""Which languages a page is read in, and what to tell the user where an engine lacks one."""

from collections.abc import Sequence
from dataclasses import dataclass

from ocr_eval_mcp.engines.registry import Spec
from ocr_eval_mcp.engines.selection import Route
from ocr_eval_mcp.engines.tesseract.engine import install_command
from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.model import Line
from ocr_eval_mcp.pipeline.mixing import MixedLine, find_mixed_lines
from ocr_eval_mcp.pipeline.packs import Packs
from ocr_eval_mcp.pipeline.trial import Script, is_fraktur
from ocr_eval_mcp.recognition.lines import LineReader
from ocr_eval_mcp.text.languages import FRAKTUR, LANGUAGES, LATIN_SCRIPTS, RAPIDOCR_SCRIPTS, is_unspaced
from ocr_eval_mcp.text.lexicon import rank_languages

SAMPLE_LINES = 8
SECOND_LANGUAGE, SURE_LANGUAGE = 0.2, 0.7
SOME_LATIN = 6
USE_AUTO = "Read it with engine=auto"
HANDWRITING = "Handwriting needs a vision model: name one as the engine, or read the page's picture yourself."


@dataclass(frozen=True)
class Languages:
    """The page's languages, the main one first, whether or not any engine has them."""

    codes: tuple[str, ...]
    sure: bool = True
    # Much of the writing gave no letters, and nothing tells what it is.
    has_unknown_script: bool = False
    mixed: tuple[MixedLine, ...] = ()

    @property
    def beyond_rapidocr(self) -> bool:
        return LANGUAGES[self.codes[0]].script not in RAPIDOCR_SCRIPTS

    @property
    def of_some_words(self) -> list[str]:
        return list(dict.fromkeys(each.language for line in self.mixed for each in line.foreign.values()))

    def within(self, spec: Spec) -> tuple[str, ...]:
        """Those that the engine has, or English if it has none of them."""
        codes = ("de" if code == FRAKTUR and spec.probe.lacks([code]) else code for code in self.codes)
        known = tuple(code for code in dict.fromkeys(codes) if not spec.probe.lacks([code]))
        return known or tuple(code for code in ["en"] if not spec.probe.lacks([code]))

    def misread_by(self, route: Route) -> list[LineRegion]:
        """Where the words are that the route has no reader for."""
        lacking = self._lacking(route)
        return [region for line in self.mixed for region, each in line.foreign.items() if each.language in lacking]

    def _lacking(self, route: Route) -> list[str]:
        lacking = route.engine.probe.lacks(self.of_some_words)
        return [code for code in lacking if not (route.chooses and _able(route, code))]

    def warnings(self, route: Route) -> list[str]:
        spec, main = route.engine, self.codes[0]
        if main == FRAKTUR:
            if _able(route, main) and (route.chooses or spec.name in _able(route, main)):
                return []
            return [f"This page is in Fraktur, in which {spec.name} gets many letters wrong. {_remedy(route, main)}"]
        if self.has_unknown_script:
            packs = f" For Cyrillic, Arabic, Korean or Greek: {install_command(['ru', 'ar', 'ko', 'el'])}"
            return [
                "Much of the ink gave no text. It may be worn, handwritten, or in a script that needs a Tesseract "
                f"language pack.{'' if route.tesseracts else packs} {HANDWRITING}"
            ]
        needed = [main] if self.sure or self.beyond_rapidocr else []
        return [
            f"This page has text ({LANGUAGES[code].script} script, language '{code}') that {spec.name} cannot read, "
            f"so letters are wrong or missing. {_remedy(route, code)}"
            for code in (*spec.probe.lacks(needed), *self._lacking(route))
        ]


def is_about_language(warning: str) -> bool:
    return USE_AUTO in warning or "language pack" in warning


def _able(route: Route, language: str) -> list[str]:
    return [spec.name for spec in route.tesseracts if not spec.probe.lacks([language])]


def _remedy(route: Route, language: str) -> str:
    if able := _able(route, language):
        return f"{USE_AUTO} or engine={able[0]}."
    return f"Install Tesseract's language pack '{LANGUAGES[language].tesseract}': {install_command([language])}"


def page_languages(asked: Sequence[str], reader: LineReader, packs: Packs, script: Script) -> Languages:
    """Only where no language is given is every line looked at, for words in another script."""
    is_whole = not asked and not script.language
    lines = reader.read(reader.found.strips if is_whole else reader.found.spread(SAMPLE_LINES))
    codes, sure = (tuple(asked), True) if asked else _detect(lines)
    if script.language:
        if LANGUAGES[script.language].script in (LANGUAGES[code].script for code in asked):
            return Languages(tuple(sorted(codes, key=lambda code: LANGUAGES[code].script in RAPIDOCR_SCRIPTS)))
        has_latin = sum(char.isascii() and char.isalpha() for char in _sure_text(lines, 0.9)) >= SOME_LATIN
        return Languages((script.language, *(asked or (codes[:1] if has_latin else ()))))
    if "de" in codes and FRAKTUR not in codes and is_fraktur(reader, lines, packs):
        return Languages((FRAKTUR, *(code for code in asked if code != "de")))
    languages = Languages(codes, sure)
    if languages.beyond_rapidocr:
        return languages
    if asked or script.is_unknown:
        return Languages(codes, sure, script.is_unknown)
    mixed = find_mixed_lines(reader, packs, codes)
    others = Languages(codes, mixed=mixed).of_some_words
    return Languages(tuple(dict.fromkeys((*codes, *others))), sure, mixed=mixed)


def _sure_text(lines: Sequence[Line], least_confidence: float = 0.7) -> str:
    return " ".join(line.text for line in lines if (line.confidence or 0) > least_confidence)


def _detect(lines: Sequence[Line]) -> tuple[tuple[str, ...], bool]:
    text = _sure_text(lines)
    unspaced = "".join(filter(is_unspaced, text))
    if len(unspaced) > max(1, len(text) // 20):
        is_japanese = sum("\u3040" <= char <= "\u30ff" for char in unspaced) > len(unspaced) // 10
        return ("ja" if is_japanese else "zh",), True
    ranked = {code: score for code, score in rank_languages(text).items() if LANGUAGES[code].script in LATIN_SCRIPTS}
    if not ranked:
        return ("en",), False
    first, *others = ranked
    sure = ranked[first] >= SURE_LANGUAGE and len(text) > 60
    if first == "vi" and ranked[first] < 0.5:
        return ("en",), False
    second = [code for code in others[:1] if ranked[code] > SECOND_LANGUAGE and code != "vi"]
    return tuple(dict.fromkeys((first, *second, *(() if ranked[first] >= 0.5 else ("en",))))), sure
