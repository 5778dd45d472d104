"""Copies of erased words in a PDF's text that nobody can see, and so nobody could have selected."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pymupdf

from ocr_eval_mcp.analysis.search import find_phrase, folded
from ocr_eval_mcp.editing.marks import Mark
from ocr_eval_mcp.editing.readback import CHECK_DPI, still_reads
from ocr_eval_mcp.imaging import pdf

SHORTEST_COPY = 3


@dataclass(frozen=True)
class Copy:
    page: int
    # Those of its characters, on the unrotated page.
    boxes: list[Any]
    is_visible: bool


def copies_of(document: Any, texts: Sequence[str]) -> Iterator[Copy]:
    """Wherever the text holds the words: also off the page, in white, under a box, or in a layer that is off."""
    phrases = {text for text in texts if len(folded(text)) >= SHORTEST_COPY}
    for page, unlayered in zip(document, _with_all_layers(document), strict=True):
        everything = unlayered.get_textpage(pymupdf.INFINITE_RECT(), flags=0)
        rough = [folded(word[4]) for word in everything.extractWORDS()]
        if present := [phrase for phrase in phrases if any(find_phrase(rough, phrase, 0))]:
            words = list(_words(everything))
            keys = [folded("".join(char["c"] for char in word)) for word in words]
            for start, end in (span for phrase in present for span in find_phrase(keys, phrase, 0)):
                boxes = [pymupdf.Rect(char["bbox"]) for word in words[start:end] for char in word]
                yield Copy(page.number + 1, boxes, not words[start][0]["hidden"] and _shows(page, words[start]))


def _with_all_layers(document: Any) -> Any:
    if document.xref_get_key(document.pdf_catalog(), "OCProperties")[0] == "null":
        return document
    twin = pymupdf.open(stream=document.tobytes())
    twin.xref_set_key(twin.pdf_catalog(), "OCProperties", "null")
    return pymupdf.open(stream=twin.tobytes())


def _words(text_page: Any) -> Iterator[list[dict[str, Any]]]:
    for line in (line for block in text_page.extractRAWDICT()["blocks"] for line in block.get("lines", ())):
        chars = [
            char | {"hidden": pdf.is_hidden(span), "dir": line["dir"]}
            for span in line["spans"]
            for char in span["chars"]
        ]
        for is_space, group in groupby(chars, lambda char: char["c"].isspace()):
            if not is_space:
                yield list(group)


def _shows(page: Any, word: list[dict[str, Any]]) -> bool:
    """Whether the word can be read where it stands."""
    area = (pymupdf.Rect(word[0]["bbox"]) | word[-1]["bbox"]) * page.rotation_matrix
    if not page.rect.intersects(area):
        return False
    pixels = pdf.draw(page, CHECK_DPI, clip=area)
    height, width = pixels.shape
    corners = [(0, 0), (width, 0), (width, height), (0, height)]
    across, down = word[0]["dir"]
    turns = round((math.degrees(math.atan2(down, across)) + page.rotation) / 90) % 4
    mark = Mark(1, width, height, (tuple(corners[turns:] + corners[:turns]),), "".join(char["c"] for char in word))
    return pixels.size > 0 and still_reads(pixels, [mark])
