"""From a model's answer to a page: checked against the local engines and the ink, with boxes and doubts."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rapidfuzz.distance import Indel

from ocr_eval_mcp.engines.openai.answer import Answer, refused, sounds_like_refusal, without_asides
from ocr_eval_mcp.engines.registry import Spec
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fusion import weights
from ocr_eval_mcp.fusion.alignment import Run
from ocr_eval_mcp.fusion.ensemble import Ensemble, essence_of
from ocr_eval_mcp.fusion.findings import ALIKE, ILLEGIBLE, PASSAGE_LETTERS, check
from ocr_eval_mcp.fusion.readings import SURE, Readings
from ocr_eval_mcp.fusion.result import Finding
from ocr_eval_mcp.fusion.tokens import Token, confidence_of, one_line, spelling, words_of
from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.job_types import WorkerContext
from ocr_eval_mcp.layout.order import lay_out
from ocr_eval_mcp.model import Line, Page, Word, lines_of
from ocr_eval_mcp.pipeline.judging import writing_outside
from ocr_eval_mcp.pipeline.page_input import PageInput
from ocr_eval_mcp.pipeline.vision.markup import markdown_of_answer, text_of_answer
from ocr_eval_mcp.pipeline.vision.placing import fill_gaps, on_printed, share_a_row

QUOTED_FINDINGS, LONGEST_QUOTE = 3, 80
# On a page that the local engines cannot read, a shorter word matches one of theirs by chance.
ANCHOR_LETTERS = 4
CUT_OFF = "The model's answer was cut off, so the end of the page may be missing. Raise max_tokens or its context size."
_WARNINGS = {
    "changed_number": "The model changed a number",
    "invented": "The model wrote text that is not on the page",
    "omitted": "The model omitted text",
    "repeated": "The model repeated itself",
}


def page_of_answer(
    context: WorkerContext, given: PageInput, spec: Spec, answer: Answer, witnesses: Sequence[Page]
) -> Page:
    started, seen = time.perf_counter(), witnesses[0]
    transcription = without_asides(answer.text)
    lines = lines_of(text_of_answer(transcription, spec.name))
    page = Page(spec.name, seen.width, seen.height, lines, seen.to_shown, seen.rotation, family=spec.family)
    unread = writing_outside(given, witnesses)
    ensemble = Ensemble(Readings([*witnesses, page]), weights.load()["prior"], unread, checked=[spec.name])
    findings, obstacle = check(ensemble, ensemble.readings.all[-1])
    _require_reading(page, answer, ensemble)
    rows = _detected_rows(context, given, seen) if obstacle else [line.box for line in seen.lines if line.box]
    warnings = [CUT_OFF] if answer.is_cut_off else []
    warnings += _warnings(findings)
    if obstacle:
        warnings.append(f"The model's text is not fully checked, and its boxes are estimates: {obstacle}.")
    assert spec.vision
    has_usage = answer.input_tokens is not None and answer.output_tokens is not None
    return replace(
        page,
        lines=_marked_lines(ensemble, findings, obstacle != ILLEGIBLE, rows),
        engines_used=(spec.name,),
        lang="+".join(given.options.languages) or ("" if obstacle == ILLEGIBLE else seen.lang),
        dpi=seen.dpi,
        warnings=(*warnings, *given.load().warnings),
        markdown=markdown_of_answer(transcription),
        usage=spec.vision.usage(answer.input_tokens or 0, answer.output_tokens or 0) if has_usage else None,
        elapsed_s=answer.seconds + time.perf_counter() - started,
    )


def _require_reading(page: Page, answer: Answer, ensemble: Ensemble) -> None:
    *witnesses, own = ensemble.readings.all
    if not page.lines and answer.is_cut_off:
        hint = "Raise max_tokens in its profile, or turn its thinking off with extra_body."
        raise OcrError("engine_failed", f"The answer of {page.engine} was cut off before any text.", hint)
    letters = max(sum(len(token.key) for token in each.tokens) for each in witnesses)
    if not page.lines and letters >= PASSAGE_LETTERS:
        raise refused(page.engine, "its answer is empty, though the page has text.")
    printed = max((own.words & each.words).total() for each in witnesses)
    if sounds_like_refusal(page.text) and printed < 0.7 * own.words.total():
        raise refused(page.engine, " ".join(page.text.split()))


def _warnings(findings: Sequence[Finding]) -> Iterator[str]:
    def quoted(text: str) -> str:
        return f'"{text[:LONGEST_QUOTE]}…"' if len(text) > LONGEST_QUOTE else f'"{text}"'

    for kind, opening in _WARNINGS.items():
        worst = sorted((each for each in findings if each.kind == kind), key=lambda each: -each.weight)
        quotes = [" for ".join(map(quoted, filter(None, (each.text, each.printed)))) for each in worst]
        if len(quotes) > QUOTED_FINDINGS:
            quotes[QUOTED_FINDINGS:] = [f"and {len(quotes) - QUOTED_FINDINGS} more"]
        if quotes:
            yield f"{opening}: {'; '.join(quotes)}."


def _detected_rows(context: WorkerContext, given: PageInput, seen: Page) -> list[Box]:
    """The page's lines in reading order, whether or not an engine could read them."""
    from ocr_eval_mcp.recognition import models

    page_image = given.load().turned(seen.rotation) if seen.rotation else given.load()
    move = page_image.to_shown.then(seen.to_shown.inverse())
    lines = []
    for region in models.detector().detect(page_image.pixels, context.threads):
        # Levelled before its box is taken, which would otherwise reach over the lines beside it.
        x, y = move.point(region.x, region.y)
        level = replace(region, x=x, y=y, angle=region.angle + math.atan2(move.yx, move.xx))
        lines.append(Line((Word("x" * max(1, round(2 * region.aspect)), level.box()),)))
    return [box for line in lay_out(lines)[0] if (box := line.box)]


def _marked_lines(
    ensemble: Ensemble, findings: Sequence[Finding], is_legible: bool, rows: Sequence[Box]
) -> tuple[Line, ...]:
    own = ensemble.readings.all[-1]
    changed = {each.text: each.printed for each in findings if each.kind == "changed_number"}
    pieces: dict[Token, list[list[Word]]] = defaultdict(list)
    for slot in (slot for slot in ensemble.slots if own.name in slot):
        printed = [slot[each.name] for each in ensemble.readings.witnesses if each.name in slot]
        marked = iter(_marked(slot[own.name], printed, changed, is_legible))
        for token in slot[own.name]:
            pieces[token] = [next(marked) for _ in token.words]
    words: list[Word] = []
    gaps: list[str] = []
    looping: set[int] = set()
    for token in own.tokens:
        # Only a loop is in no slot.
        parts = pieces.get(token) or [[replace(word, doubted=True)] for word in token.words]
        for gap, part in zip(token.gaps, parts, strict=True):
            if token not in pieces:
                looping.add(len(words))
            words += part
            gaps += [gap, *[""] * (len(part) - 1)]
    return _lines(fill_gaps(words, gaps, rows, looping), gaps)


def _marked(run: Run, printed: Sequence[Run], changed: dict[str, str], is_legible: bool) -> list[list[Word]]:
    """The words of one slot, with the boxes of what is printed there, and doubted if that speaks against them."""
    words, key = words_of(run), "".join(token.key for token in run)
    alike = [each for each in printed if Indel.normalized_similarity(key, "".join(t.key for t in each)) >= ALIKE]
    if not is_legible:
        return on_printed(words, words_of(alike[0]) if alike and len(key) >= ANCHOR_LETTERS else [])
    if not any(_essence(each) == _essence(run) for each in printed):
        others = [one_line(each) for each in printed if (confidence_of(each) or 0) > SURE]
        others += [changed[text] for token in run if (text := one_line([token])) in changed]
        if others or not alike:
            words = [replace(word, doubted=True, alternatives=tuple(dict.fromkeys(others))) for word in words]
    return on_printed(words, words_of((alike or printed or [()])[0]))


def _essence(run: Run) -> str:
    """However its words are spaced or capitalised."""
    return "".join(essence_of(spelling(run))[1]).casefold()


def _lines(words: Sequence[Word], gaps: Sequence[str]) -> tuple[Line, ...]:
    """Broken also where the print is, since the box around a match is drawn line by line."""
    lines: list[tuple[bool, list[Word]]] = []
    last: Box | None = None
    for word, gap in zip(words, gaps, strict=True):
        box = None if word.doubted else word.box
        has_wrapped = gap == " " and last and box and not share_a_row(last, box)
        if "\n" in gap or has_wrapped or not lines:
            lines.append((gap == "\n\n", []))
            last = None
        lines[-1][1].append(word)
        # The second half of a broken word ends its line, so that the rest of its row has a line of its own.
        last = last if word.joined and last else box or last
    return tuple(Line(tuple(held), starts_paragraph) for starts_paragraph, held in lines)
