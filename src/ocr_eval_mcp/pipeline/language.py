"""Which languages a page is read in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ocr_eval_mcp.engines.registry import Spec
from ocr_eval_mcp.engines.selection import Route
from ocr_eval_mcp.engines.tesseract.engine import install_command
from ocr_eval_mcp.model import Line
from ocr_eval_mcp.pipeline.script import Script
from ocr_eval_mcp.recognition.lines import LineReader
from ocr_eval_mcp.text.languages import LANGUAGES, RAPIDOCR_SCRIPTS, is_unspaced
from ocr_eval_mcp.text.lexicon import rank_languages

SAMPLE_LINES = 10
SECOND_LANGUAGE, SURE_LANGUAGE = 0.2, 0.7
SOME_LATIN = 6


@dataclass(frozen=True)
class Languages:
    """The page's languages, the main one first, whether or not any engine has them."""

    codes: tuple[str, ...]
    sure: bool
    script: Script

    @property
    def beyond_rapidocr(self) -> bool:
        return any(LANGUAGES[code].script not in RAPIDOCR_SCRIPTS for code in self.codes)

    def within(self, spec: Spec) -> tuple[str, ...]:
        """Those that the engine has, or English if it has none of them."""
        codes = tuple(code for code in self.codes if not spec.probe.lacks([code]))
        return codes or tuple(code for code in ["en"] if not spec.probe.lacks([code]))

    def warnings(self, route: Route) -> list[str]:
        spec, main = route.engine, self.codes[0]
        if spec.probe.lacks([main]) and (self.sure or self.beyond_rapidocr):
            if able := [each.name for each in route.tesseracts if not each.probe.lacks([main])]:
                remedy = f"Read it with engine=auto or engine={able[0]}."
            else:
                remedy = f"Install Tesseract's language pack '{LANGUAGES[main].tesseract}': {install_command([main])}"
            kind = f"{LANGUAGES[main].script} script, language '{main}'"
            return [
                f"This page has text ({kind}) that {spec.name} cannot read, so letters are wrong or missing. {remedy}"
            ]
        # Print that no Tesseract could try is no surprise in a language that only this engine has.
        is_explained = self.beyond_rapidocr and all(each.probe.lacks([main]) for each in route.tesseracts)
        if self.script.examined and not self.script.name and not is_explained:
            missing = [
                code for code in ("ru", "el", "ar", "ko") if all(each.probe.lacks([code]) for each in route.tesseracts)
            ]
            remedy = f" For Cyrillic, Greek, Arabic or Korean: {install_command(missing)}" if missing else ""
            return [
                "Some marks gave no text. They may be handwriting, a barcode, or a script that needs a Tesseract "
                f"language pack.{remedy}"
            ]
        return []


def page_languages(asked: Sequence[str], reader: LineReader, script: Script, whole_page: bool) -> Languages:
    if asked:
        unasked = (
            [script.language] if script.name and script.name not in (LANGUAGES[code].script for code in asked) else []
        )
        return Languages((*unasked, *asked), True, script)
    lines = reader.read(reader.found.strips if whole_page else reader.found.spread(SAMPLE_LINES))
    codes, sure = _detect(lines)
    if not script.name:
        return Languages(codes, sure, script)
    has_latin = sum(char.isascii() and char.isalpha() for char in _sure_text(lines)) >= SOME_LATIN
    return Languages((script.language, *(codes[:1] if has_latin else ())), True, script)


def _sure_text(lines: Sequence[Line]) -> str:
    return " ".join(line.text for line in lines if (line.confidence or 0) > 0.7)


def _detect(lines: Sequence[Line]) -> tuple[tuple[str, ...], bool]:
    text = _sure_text(lines)
    unspaced = "".join(filter(is_unspaced, text))
    if len(unspaced) > max(1, len(text) // 20):
        is_japanese = sum("\u3040" <= char <= "\u30ff" for char in unspaced) > len(unspaced) // 10
        return ("ja" if is_japanese else "zh",), True
    ranked = {
        code: score for code, score in rank_languages(text).items() if LANGUAGES[code].script in ("Latin", "Vietnamese")
    }
    if not ranked:
        return ("en",), False
    first, *others = ranked
    sure = ranked[first] >= SURE_LANGUAGE and len(text) > 60
    if first == "vi" and ranked[first] < 0.5:
        return ("en",), False
    second = [code for code in others[:1] if ranked[code] > SECOND_LANGUAGE and code != "vi"]
    return tuple(dict.fromkeys((first, *second, *(() if ranked[first] >= 0.5 else ("en",))))), sure
