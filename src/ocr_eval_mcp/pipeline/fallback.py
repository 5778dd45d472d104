"""Handing a page to another engine, if it is in a script that the first one lacks."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ocr_eval_mcp.engines.registry import Spec
from ocr_eval_mcp.engines.selection import Route
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.job_types import WorkerContext
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.pipeline.page_input import PageInput
from ocr_eval_mcp.pipeline.preparation import Preparation
from ocr_eval_mcp.pipeline.reading import run_engine
from ocr_eval_mcp.pipeline.script import LIKELY_SCRIPTS
from ocr_eval_mcp.text.languages import LANGUAGES
from ocr_eval_mcp.text.lexicon import Lexicon, rank_languages
from ocr_eval_mcp.text.words import bag

# Of a trial reading's letters, the share that must be in listed words of the script. Short words are listed by luck.
LISTED_SHARE, SHORTEST_WORD = 0.1, 5
# And how many times the first reading's listed letters they must be, since that reading is then lost.
LEAD = 4


def with_fallback(
    context: WorkerContext, given: PageInput, route: Route, prepared: Preparation | None, page: Page
) -> Page:
    """The reading of the first fallback that has the page's script, or else `page`."""

    def read(spec: Spec, languages: Sequence[str]) -> Page:
        told = replace(given, options=replace(given.options, languages=tuple(languages)))
        return run_engine(context, told, replace(route, engine=spec), prepared)

    scripts: Sequence[str] = ()
    if page.unread_script:
        languages = page.lang.split("+")
        for spec in route.fallbacks:
            if not spec.probe.lacks(languages[:1]):
                return read(spec, [code for code in languages if not spec.probe.lacks([code])])
        scripts = [LANGUAGES[languages[0]].script]
    elif prepared and prepared.script.examined and not route.tesseracts:
        # Some print gave no letters, and there is no Tesseract to name its script.
        scripts = LIKELY_SCRIPTS
    for spec in route.fallbacks:
        if not (tried := _one_language_each(spec, scripts)):
            continue
        try:
            trial = read(spec, tried)
            if language := _language_read(spec, trial, scripts, page):
                return trial if tried == [language] else read(spec, [language])
        except OcrError:
            # It was only a guess, and the page has its warning.
            continue
    return page


def _one_language_each(spec: Spec, scripts: Sequence[str]) -> list[str]:
    first: dict[str, str] = {}
    for code, language in LANGUAGES.items():
        if language.script in scripts and code in (spec.probe.languages or ()):
            first.setdefault(language.script, code)
    return list(first.values())


def _language_read(spec: Spec, trial: Page, scripts: Sequence[str], first: Page) -> str | None:
    """An engine gives letters of its own script for any print, so only real words show that it has read the page."""
    letters = sum(map(str.isalpha, trial.text))
    needed = max(LISTED_SHARE * letters, LEAD * _listed_letters(bag(first.text).elements(), first.lang.split("+")))
    foreign = [word for word in bag(trial.text).elements() if not word.isascii()]
    for code in rank_languages(trial.text):
        is_candidate = LANGUAGES[code].script in scripts and not spec.probe.lacks([code])
        if is_candidate and _listed_letters(foreign, [code]) > needed:
            return code
    return None


def _listed_letters(words: Iterable[str], languages: Sequence[str]) -> int:
    lexicon = Lexicon(languages)
    # Decomposed, a Korean syllable counts as its letters.
    long = (word for word in words if len(unicodedata.normalize("NFD", word)) >= SHORTEST_WORD)
    return sum(len(word) for word in long if word.isalpha() and lexicon.zipf(word))
