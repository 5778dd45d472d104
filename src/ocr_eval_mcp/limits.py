"""Sizes past which input is refused. Each lies well above real use."""

from ocr_eval_mcp.errors import OcrError

PIXELS = 250_000_000
FILE_BYTES = 2 << 30
FILES = 200_000
PAGES = 100_000
TEXT_BYTES = 64 << 20
TEXT_CHARS = 5_000_000
REPLY_CHARS = 40_000


def require_within(amount: float, limit: int, what: str, unit: str, hint: str) -> None:
    if amount > limit:
        raise OcrError("too_large", f"{what} has {amount:,.0f} {unit}; the limit is {limit:,}.", hint)
