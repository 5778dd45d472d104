"""What text and pictures cost in tokens, by the common ways of counting."""

import math
from collections.abc import Callable
from dataclasses import dataclass

TEXT_FORMULA = "ASCII characters / 4, plus 1 for each other character"
PICTURE_FORMULAS: dict[str, tuple[str, Callable[[int], int]]] = {
    "area": ("width * height / 750", lambda side: math.ceil(side * side / 750)),
    "patches_28": ("ceil(width / 28) * ceil(height / 28)", lambda side: math.ceil(side / 28) ** 2),
    "patches_32": ("ceil(width / 32) * ceil(height / 32)", lambda side: math.ceil(side / 32) ** 2),
    "tiles_768": ("258 for a square of up to 384 px, else 4 * 258", lambda side: 258 if side <= 384 else 4 * 258),
}


@dataclass(frozen=True)
class PackedPage:
    """One square page, and the lines that it runs from and to."""

    page: int
    side: int
    first_file: str
    first_line: int
    last_file: str
    last_line: int


def text_tokens(text: str) -> int:
    plain = len(text.encode("ascii", "ignore"))
    return math.ceil(plain / 4) + len(text) - plain
