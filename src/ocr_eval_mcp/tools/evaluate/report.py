"""The HTML report of an evaluation."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ocr_eval_mcp.scoring.metrics import align
from ocr_eval_mcp.scoring.normalise import Mode, normalise
from ocr_eval_mcp.tools.common.rendering import render
from ocr_eval_mcp.tools.evaluate.summary import Evaluation, FileScore

# Words of agreement after which a diff starts a new row, so that its two sides stay level.
ROW_WORDS = 40
Cell = list[tuple[str, bool]]


@dataclass(frozen=True)
class Scored:
    engine: str
    score: FileScore
    truth: str
    reading: str

    def diff(self, mode: Mode) -> Iterator[tuple[Cell, Cell]]:
        """Rows of the truth beside the reading, each a list of texts that differ or do not."""
        truth, reading = normalise(self.truth, mode).split(), normalise(self.reading, mode).split()
        left: Cell = []
        right: Cell = []
        at = 0
        for span in [*align(truth, reading)[1], None]:
            for word in truth[at : span.start if span else None]:
                left.append((word, False))
                right.append((word, False))
                if len(left) >= ROW_WORDS:
                    yield left, right
                    left, right = [], []
            if span:
                left.append((" ".join(truth[span.start : span.end]), True))
                right.append((" ".join(reading[span.read_start : span.read_end]), True))
                at = span.end
        if left:
            yield left, right


@dataclass
class EvaluationReport:
    entries: list[Scored] = field(default_factory=list)

    def add(self, engine: str, score: FileScore, truth: str, reading: str) -> None:
        self.entries.append(Scored(engine, score, truth, reading))

    def html(self, result: Evaluation) -> bytes:
        worst_first = sorted(
            self.entries, key=lambda each: (each.engine != result.engine, each.engine, -(each.score.cer or 0))
        )
        scale = max((each.cer_interval[1] for each in result.leaderboard or () if each.cer_interval), default=0) or 1
        return render("evaluation.html", result=result, entries=worst_first, scale=scale)
