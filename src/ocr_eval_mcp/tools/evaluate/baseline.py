"""An earlier result of evaluate_accuracy, and whether a new one is really worse."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from ocr_eval_mcp.documents.pages import source_of
from ocr_eval_mcp.errors import OcrError, describe_faults
from ocr_eval_mcp.fs.files import read_text
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.scoring.significance import counts_p_value
from ocr_eval_mcp.tools.evaluate.summary import Evaluation, FileScore, paired_errors, paired_test

# Errors that grow by this factor are a regression on however few pages, if they are too many to be chance.
STEEP_RISE = 1.5
_RENEW = "Make a new one: ocr-eval-mcp evaluate ... --json > RESULT.json"


@dataclass(frozen=True)
class Baseline:
    path: Path
    engine: str | None
    files: list[FileScore]

    @classmethod
    def load(cls, guard: Guard, given: str, normalize: str) -> Baseline:
        path = guard.locate(given)
        try:
            result = Evaluation.model_validate_json(read_text(source_of(guard, path))[0].lstrip("\ufeff"))
        except ValidationError as error:
            raise _unfit(path, f"is no result of evaluate ({describe_faults(error)})") from None
        if result.normalize != normalize:
            message = f"The baseline {path} has {result.normalize} normalisation, and this run {normalize}."
            raise OcrError("invalid_argument", message, f"Give --normalize {result.normalize}. Or: {_RENEW}")
        only = FileScore(
            path="", ground_truth_path="", truth_digest=result.truth_digest, page_errors=result.page_errors
        )
        files = [only] if result.files is None else result.files
        if result.next_cursor or len(files) < (result.file_count or 0):
            raise _unfit(path, "lists only some of its files")
        files = [file for file in files if file.truth_digest and file.page_errors]
        if not files:
            raise _unfit(path, "has no page_errors, which the paired test needs")
        return cls(path, result.engine, files)

    def compare(self, files: Sequence[FileScore]) -> tuple[bool, str]:
        """Whether these scores are a real regression, and a sentence that says how they differ."""
        before, after = _by_truth(self.files), _by_truth(files)
        if before.keys() != after.keys():
            gone = [file for key, file in before.items() if key not in after]
            new = [file for key, file in after.items() if key not in before]
            example = (new or gone)[0].ground_truth_path or "the one given"
            raise _unfit(
                self.path,
                f"is of other transcripts or pages: it lacks {len(new)} of this run's, "
                f"and has {len(gone)} others (see {example})",
            )
        sides = list(before.values()), [after[key] for key in before]
        then, now = (sum(sum(file.page_errors or ()) for file in side) for side in (self.files, files))
        if then == now:
            return False, f"There are as many character errors as in the baseline, {now}."
        change = f"Character errors {'rose' if now > then else 'fell'} from {then} in the baseline to {now}."
        test = paired_test(*sides, "The change")
        if not test.significant and (rise := _steep_rise(*sides)):
            return True, f"{change} {rise}"
        return now > then and test.significant, f"{change} {test.note} (p = {test.p_value})"


def _steep_rise(before: Sequence[FileScore], after: Sequence[FileScore]) -> str | None:
    """What the paired test cannot see, as it needs six pages that changed."""
    changed = [(old, new) for old, new in paired_errors(before, after) if old != new]
    then, now = sum(old for old, _ in changed), sum(new for _, new in changed)
    probability = counts_p_value(then, now)
    if now < STEEP_RISE * then or probability >= 0.05:
        return None
    return (
        f"On the {len(changed)} page(s) that changed they rose from {then} to {now}, "
        f"which is too steep to be chance. (p = {probability:.4f})"
    )


def _unfit(path: Path, cause: str) -> OcrError:
    return OcrError("invalid_argument", f"The baseline {path} {cause}.", _RENEW)


def _by_truth(files: Sequence[FileScore]) -> dict[tuple[str | None, int], FileScore]:
    """By content, since another checkout has other paths. Equal transcripts go by the order of their names."""
    seen: Counter[str | None] = Counter()
    keyed = {}
    for file in sorted(files, key=lambda file: file.ground_truth_path):
        seen[file.truth_digest] += 1
        keyed[file.truth_digest, seen[file.truth_digest]] = file
    return keyed
