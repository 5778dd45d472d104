"""A font that comes with PyMuPDF, and so is the same on every machine."""

from functools import cache
from typing import NamedTuple

import pymupdf


class FontFile(NamedTuple):
    data: bytes
    characters: frozenset[str]


@cache
def bold_monospace() -> FontFile:
    font = pymupdf.Font("cobo")
    return FontFile(font.buffer, frozenset(map(chr, font.valid_codepoints())))
