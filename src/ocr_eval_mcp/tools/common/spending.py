"""What a vision model's pages took, as a leaderboard and a comparison show it."""

from collections.abc import Iterable
from typing import Any

from ocr_eval_mcp.model import Usage
from ocr_eval_mcp.tools.common.results import Rate, Result, optional

SPENDING_COLUMNS = ("engine", "input tokens", "output tokens", "cost of 1,000 pages")


class Spender(Result):
    engine: str
    # Over all the pages that it read, also those whose answers came from the cache.
    input_tokens: int | None = optional()
    output_tokens: int | None = optional()
    cost_per_1000_pages: Rate | None = optional()


def spending(usage: Usage | None, pages: int) -> dict[str, Any]:
    if usage is None:
        return {}
    cost = None if usage.cost is None else 1000 * usage.cost / pages
    return {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens, "cost_per_1000_pages": cost}


def spending_rows(engines: Iterable[Spender]) -> list[tuple[object, ...]]:
    return [
        (each.engine, each.input_tokens, each.output_tokens, each.cost_per_1000_pages)
        for each in engines
        if each.input_tokens is not None
    ]
