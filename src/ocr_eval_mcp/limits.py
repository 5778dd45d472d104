"""Sizes past which input is refused. Each lies well above real use."""

from ocr_eval_mcp.errors import OcrError

PIXELS = 250_000_000
FILE_BYTES = 2 << 30
FILES = 200_000
PAGES = 100_000
TEXT_BYTES = 64 << 20
TEXT_CHARS = 5_000_000
PAGE_CHARS = 1_000_000
# On either side of one comparison by TEDS, whose time and memory grow with their product.
TABLES, TABLE_CELLS = 200, 6000
# A reply's text as UTF-8. Codex cuts the middle out of one of about 48,000 bytes.
REPLY_BYTES = 40_000
# All of a reply's pictures. In base64, and with its text, they stay under 950,000 bytes: Claude Desktop refuses 1 MB.
PICTURE_BYTES = 640_000


def require_within(amount: float, limit: int, what: str, unit: str, hint: str) -> None:
    if amount > limit:
        raise OcrError("too_large", f"{what} has {amount:,.0f} {unit}; the limit is {limit:,}.", hint)
