"""Which engine reads a prepared page: the route's own, or one that has the script which the trial found."""

from collections.abc import Sequence
from dataclasses import replace

from ocr_eval_mcp.engines.registry import Spec
from ocr_eval_mcp.engines.selection import Route
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.job_types import WorkerContext
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.pipeline.cursive import with_cursive_russian
from ocr_eval_mcp.pipeline.language import Languages
from ocr_eval_mcp.pipeline.packs import LISTED_SHARE, listed_letters
from ocr_eval_mcp.pipeline.page_input import PageInput
from ocr_eval_mcp.pipeline.preparation import Preparation
from ocr_eval_mcp.pipeline.reading import run_engine
from ocr_eval_mcp.pipeline.warnings import still_true
from ocr_eval_mcp.text.languages import FRAKTUR, LANGUAGES
from ocr_eval_mcp.text.lexicon import rank_languages
from ocr_eval_mcp.text.words import bag

# Where no Tesseract can name a script, other engines are tried on these.
LIKELY_SCRIPTS = ("Cyrillic", "Arabic", "Hangul", "Greek", "Hebrew", "Devanagari", "Thai")
# How many times the first reading's listed letters a trial reading must have, since the first is then lost.
LEAD = 4


def read_by_best(context: WorkerContext, given: PageInput, route: Route, prepared: Preparation) -> Page:
    languages, main = prepared.languages, prepared.languages.codes[0]

    def read(spec: Spec, codes: Sequence[str] = ()) -> Page:
        told = replace(prepared, languages=Languages(tuple(codes))) if codes else prepared
        return run_engine(context, given, replace(route, engine=spec), told)

    others = [spec for spec in route.tesseracts if spec != route.engine and not spec.probe.lacks([main])]
    if main == FRAKTUR and route.chooses and others:
        from ocr_eval_mcp.fusion.judge import judge

        # The two misread different letters, so the judge's choice of each word beats either.
        pages = [read(route.engine), read(others[0])]
        fused = judge(pages).fused
        return replace(fused, warnings=still_true(fused.warnings, pages))
    scripts: Sequence[str] = ()
    if languages.beyond_rapidocr and route.engine.probe.lacks([main]):
        if able := [spec for spec in route.fallbacks if not spec.probe.lacks([main])]:
            return read(able[0])
        scripts = [LANGUAGES[main].script]
    elif languages.has_unknown_script and not route.tesseracts:
        scripts = LIKELY_SCRIPTS
    page = read(route.engine)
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
    # A language that the caller names is not overruled, and what is unsure in figures is seldom handwriting.
    may_be_russian = route.chooses and not given.options.languages and page.family == "rapidocr"
    return with_cursive_russian(page) if may_be_russian and not given.is_figures else page


def _one_language_each(spec: Spec, scripts: Sequence[str]) -> list[str]:
    first: dict[str, str] = {}
    for code, language in LANGUAGES.items():
        if language.script in scripts and code in (spec.probe.languages or ()):
            first.setdefault(language.script, code)
    return list(first.values())


def _language_read(spec: Spec, trial: Page, scripts: Sequence[str], first: Page) -> str | None:
    """An engine gives letters of its own script for any print, so only real words show that it has read the page."""
    letters = sum(map(str.isalpha, trial.text))
    needed = max(LISTED_SHARE * letters, LEAD * listed_letters(bag(first.text).elements(), first.lang.split("+")))
    foreign = [word for word in bag(trial.text).elements() if not word.isascii()]
    for code in rank_languages(trial.text):
        is_candidate = LANGUAGES[code].script in scripts and not spec.probe.lacks([code])
        if is_candidate and listed_letters(foreign, [code]) > needed:
            return code
    return None
