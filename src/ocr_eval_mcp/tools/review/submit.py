"""submit_review: storing what a reviewer saw, and taking it back."""

import asyncio
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from ocr_eval_mcp.documents.corrections.store import LONGEST_TEXT, Correction, CorrectionStore
from ocr_eval_mcp.documents.pages import source_of
from ocr_eval_mcp.errors import OcrError, Problem, clipped, problem_of
from ocr_eval_mcp.fs.files import digest
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.tools.common.reply import fit
from ocr_eval_mcp.tools.common.requests import Request
from ocr_eval_mcp.tools.common.results import Result
from ocr_eval_mcp.tools.review.items import Question, recall
from ocr_eval_mcp.tools.review.measuring import Measured, Sample, measure

MOST_IDS = 1000
# As a number, 12.50 would arrive as 12.5.
Answer = Annotated[str, Field(strict=True, max_length=LONGEST_TEXT)]


class SubmitReview(Request):
    ids: list[str] = Field([], max_length=MOST_IDS, description="From get_review.")
    texts: list[Answer] = Field(
        [],
        max_length=MOST_IDS,
        description="For each id, exactly what is printed in its frame: the same text to confirm it, "
        "or an empty one if nothing is.",
    )
    undo: list[str] = Field([], max_length=MOST_IDS, description="Ids whose stored answers are to be deleted.")
    store_protected: bool = Field(
        False, description="Store answers for a password-protected PDF too. They are not encrypted."
    )


class Refused(Result):
    id: str
    error: Problem


class Submitted(Measured):
    # Answers that change the reading, and that confirm it.
    corrected: int = 0
    confirmed: int = 0
    undone: int = 0
    failure_count: int = 0
    failures: list[Refused] = []

    def refuse(self, name: str, problem: Problem) -> None:
        self.failure_count += 1
        self.failures.append(Refused(id=clipped(name, 40), error=problem))


async def submit_review(call: Call, request: SubmitReview) -> Submitted:
    if len(request.ids) != len(request.texts) or not (request.ids or request.undo):
        message = f"There are {len(request.ids)} ids and {len(request.texts)} texts."
        raise OcrError("invalid_argument", message, "Give one text for each id, in the same order; or ids in undo.")
    if len(set(zip(request.ids, request.texts, strict=True))) > len(set(request.ids)):
        raise OcrError("invalid_argument", "An id is given twice, with different texts.", "Give each id once.")
    result = await asyncio.to_thread(_submit, call, request)
    if result.failures and not (result.corrected or result.confirmed or result.undone or result.lines_measured):
        raise OcrError.of(result.failures[0].error)
    fit(call, result, examples=["failures"])
    return result


def _submit(call: Call, request: SubmitReview) -> Submitted:
    store, result = CorrectionStore(call.settings.corrections_dir), Submitted()
    _undo(store, request.undo, result)
    stored, answers = store.find(request.ids), []
    for name, text in zip(request.ids, request.texts, strict=True):
        try:
            answers.append((recall(call, name, Question) or Question(draft=_known(stored, name)), text))
        except OcrError as error:
            result.refuse(name, error.problem)
    names = [question.sample for question, _ in answers if question.sample]
    sample = recall(call, names[-1], Sample) if names else None
    return store_answers(call, store, answers, sample, request.store_protected, result)


def _known(stored: dict[str, Correction], name: str) -> Correction:
    if name not in stored:
        message = f"The id {clipped(name, 40)} is unknown or has expired."
        raise OcrError("expired", message, "Call get_review again, and give its ids exactly.")
    return stored[name]


def _require_unchanged(call: Call, draft: Correction) -> None:
    """A file that has only been moved keeps its corrections. One that was saved anew would never get them."""
    try:
        present = digest(source_of(call.guard, Path(draft.path)))
    except OcrError, OSError:
        return
    if present != draft.digest:
        raise OcrError("expired", f"{draft.path} has changed since it was shown.", "Review it again.")


def _undo(store: CorrectionStore, ids: Sequence[str], result: Submitted) -> None:
    stored = store.find(ids)
    for name in ids:
        if name not in stored:
            hint = "get_review lists them with select=reviewed."
            result.refuse(name, Problem("invalid_argument", f"No answer is stored for {clipped(name, 40)}.", hint))
    for its_digest, corrections in _by_document(stored.values()).items():
        store.remove(its_digest, {each.id for each in corrections})
        result.undone += len(corrections)


def store_answers(
    call: Call,
    store: CorrectionStore,
    answers: Sequence[tuple[Question, str]],
    sample: Sample | None,
    store_protected: bool,
    result: Submitted,
) -> Submitted:
    """An answer that may not be stored still counts in the measurement."""
    given: dict[str, Correction] = {}
    to_store: dict[str, Correction] = {}
    for question, text in answers:
        name, text = question.draft.id, " ".join(unicodedata.normalize("NFC", text).split())
        if any(unicodedata.category(char) in ("Cc", "Cs") or char in "\ufffe\uffff" for char in text):
            result.refuse(name, Problem("invalid_argument", "The text has a control code.", "Give what is printed."))
            continue
        given[name] = question.draft.model_copy(update={"text": text})
        if question.is_protected and not store_protected:
            message = f"{question.draft.path} has a password, so the answer was not stored."
            hint = "If the user agrees to its words being on the disk unencrypted, repeat with store_protected."
            result.refuse(name, OcrError("invalid_argument", message, hint).problem)
        else:
            to_store[name] = given[name]
    for its_digest, corrections in _by_document(to_store.values()).items():
        try:
            _require_unchanged(call, corrections[0])
            store.add(its_digest, corrections)
        except (OcrError, OSError) as error:
            for each in corrections:
                result.refuse(each.id, problem_of(error))
            continue
        result.corrected += sum(each.is_change for each in corrections)
        result.confirmed += sum(not each.is_change for each in corrections)
    if sample is None:
        return result
    return result.model_copy(update=dict(measure(sample, store.find(sample.ids) | given)))


def _by_document(corrections: Iterable[Correction]) -> dict[str, list[Correction]]:
    documents = defaultdict(list)
    for each in corrections:
        documents[each.digest].append(each)
    return documents
