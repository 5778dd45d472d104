"""What a reply says of how far its job has come."""

from ocr_eval_mcp.documents.pages import PageIterator
from ocr_eval_mcp.runtime.cursor import State
from ocr_eval_mcp.tools.common.reply import size_of
from ocr_eval_mcp.tools.common.results import Progress

# In bytes, within what `fit` reserves.
LONGEST_COMMAND = 1500


def page_progress(pages: PageIterator, cursor: str | None, command: str) -> Progress:
    return progress_of(pages.state, cursor, pages.total(), pages.pages_left(), command)


def progress_of(state: State, cursor: str | None, total: int | None, left: float, command: str) -> Progress:
    if cursor is None:
        return Progress(pages_done=state.pages_done, pages_total=state.pages_done, eta_s=0.0)
    hint = None
    if state.needs_many_calls(left):
        if size_of(command) > LONGEST_COMMAND:
            # Half of a command would do something else.
            command = f"{command.split()[0]} --help"
        hint = (
            "This job needs over ten calls. The command line does it in one go: "
            f"ocr-eval-mcp {command} ; "
            "or set OCR_MCP_TOOLSETS=export, whose export_ocr writes the text to files instead of returning it."
        )
    return Progress(
        pages_done=state.pages_done, pages_total=total, eta_s=state.eta(left), next_cursor=cursor, hint=hint
    )
