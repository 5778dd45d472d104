"""What an export has counted so far."""

from pathlib import Path

from ocr_eval_mcp.documents.gather import GatherState
from ocr_eval_mcp.errors import Problem
from ocr_eval_mcp.tools.common.results import (
    Failure,
    PageWarning,
)

KEPT_FAILURES, KEPT_WARNINGS = 1000, 20


class ExportState(GatherState):
    written: int = 0
    skipped: int = 0
    # Written (True), skipped or failed, but not yet counted: a page may be started in one call and end in the next.
    rasters: dict[str, bool | Problem] = {}
    # The corrections of each source under way, as they were when it was begun. Later ones leave its outputs outdated.
    revisions: dict[str, str] = {}
    corrections_applied: int = 0
    failed: int = 0
    failures: list[Failure] = []
    warned: int = 0
    file_warning_count: int = 0
    warnings: list[PageWarning] = []

    def fail(self, path: Path, page: int | None, problem: Problem) -> None:
        self.failed += 1
        self.failures = [*self.failures, Failure(path=str(path), page=page, error=problem)][:KEPT_FAILURES]

    def warn(self, path: Path, page: int | None, warning: str) -> None:
        """Those about a whole file come first: no later reading of its pages would repeat them."""
        self.file_warning_count += page is None
        warnings = [*self.warnings, PageWarning(path=str(path), page=page, warning=warning)]
        self.warnings = sorted(warnings, key=lambda each: each.page is not None)[:KEPT_WARNINGS]
