"""The error rate of a reading, measured on the lines of a sample that have been reviewed."""

from collections.abc import Mapping
from itertools import takewhile
from typing import Self

from pydantic import Field, model_validator

from ocr_eval_mcp.documents.corrections.store import Correction, Stored
from ocr_eval_mcp.scoring.metrics import score
from ocr_eval_mcp.scoring.sampling import SampledRate
from ocr_eval_mcp.tools.common.results import Rate, Result, optional


class Sample(Stored):
    """The first lines of a random order. Those that were reviewed earlier count without being asked again."""

    line_count: int = Field(ge=0)
    ids: tuple[str, ...]
    asked: tuple[str, ...]

    @model_validator(mode="after")
    def _asks_its_own_lines(self) -> Self:
        if not set(self.asked) <= set(self.ids):
            raise ValueError("it asks for lines that it does not have")
        return self


class Measured(Result):
    """Of the engine's own reading, without corrections. The intervals are at 95%."""

    cer: Rate | None = optional()
    cer_interval: list[Rate] | None = optional()
    wer: Rate | None = optional()
    wer_interval: list[Rate] | None = optional()
    lines_measured: int | None = optional()
    lines_total: int | None = optional()
    more_lines_to_halve: int | None = optional()


def measure(sample: Sample, answers: Mapping[str, Correction]) -> Measured:
    # Past where the reviewer stopped, the lines that happen to be known are no longer a random choice.
    unreached = list(takewhile(lambda name: name not in answers, reversed(sample.asked)))
    stop = sample.ids.index(unreached[-1]) if unreached else len(sample.ids)
    scores = [
        score(answers[name].text, [answers[name].read], "standard") for name in sample.ids[:stop] if name in answers
    ]
    if not scores:
        return Measured()
    population = max(sample.line_count, len(scores))
    chars, words = (
        SampledRate([each.errors for each in counts], [each.truth_length for each in counts], population)
        for counts in ([each.chars for each in scores], [each.words for each in scores])
    )
    return Measured(
        cer=chars.rate,
        cer_interval=list(chars.interval()),
        wer=words.rate,
        wer_interval=list(words.interval()),
        lines_measured=len(scores),
        lines_total=population,
        more_lines_to_halve=max(chars.lines_to_halve(), words.lines_to_halve()),
    )
