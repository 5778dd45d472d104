"""The page on which people review, and the file of answers that it saves."""

import hashlib
from typing import Literal

from pydantic import ValidationError

from ocr_eval_mcp.documents.corrections.store import Stored, Text
from ocr_eval_mcp.errors import OcrError, describe_faults
from ocr_eval_mcp.tools.common.rendering import render
from ocr_eval_mcp.tools.review.items import Question
from ocr_eval_mcp.tools.review.measuring import Sample
from ocr_eval_mcp.tools.review.sheet import Review


class Answered(Question):
    answer: Text


class AnswerFile(Stored):
    """It needs neither the scans nor the cache, so it can be applied at any later time."""

    format: Literal[1]
    sample: Sample | None = None
    answers: list[Answered]


def review_page(review: Review) -> bytes:
    questions = [question for question, _ in review.crops]
    facts = {
        "name": hashlib.sha256(ascii([each.draft.id for each in questions]).encode()).hexdigest()[:12],
        "sample": review.sample.model_dump() if review.sample else None,
        "questions": [each.model_dump(exclude={"sample"}) for each in questions],
    }
    rows = [(item, picture) for item, (_, picture) in zip(review.items, review.crops, strict=True)]
    return render("review.html", result=review, rows=rows, facts=facts)


def parse_answers(text: str, name: str) -> AnswerFile:
    try:
        return AnswerFile.model_validate_json(text)
    except ValidationError as error:
        message = f"{name} is not a file of answers in format 1: {describe_faults(error)}"
        raise OcrError("invalid_argument", message, "Give the .json file that the review page saves.") from None
