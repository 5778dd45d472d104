"""Where a PDF repeats its pages' words: metadata, bookmarks, notes, thumbnails and attachments."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pymupdf import mupdf

from ocr_eval_mcp.analysis.search import folded

# Copies and private data that can hold the words in any encoding.
DROPPED = ("Metadata", "Thumb", "PieceInfo", "XFA", "EmbeddedFiles", "EF", "AF", "Alternates", "RC", "JS")
# Strings that the file needs, and that no person wrote.
TECHNICAL = {"ID", "Registry", "Ordering", "DA", "O", "U", "OE", "UE", "Perms", "CharSet", "ColorSpace", "CS", "Lang"}
SHORTEST_PART = 4


class Secrets:
    """The erased words. A long one counts anywhere in a text, and a short one only as a word."""

    def __init__(self, texts: Sequence[str]) -> None:
        whole = set(filter(None, map(folded, texts)))
        self._words = whole | {word for text in texts for word in map(folded, text.split()) if len(word) >= 3}

    def are_in(self, text: str) -> bool:
        run, words = folded(text), {*map(folded, text.split()), *map(folded, re.split(r"\W+", text))}
        return any(word in words or (len(word) >= SHORTEST_PART and word in run) for word in self._words)


def _objects(document: Any) -> Iterator[Any]:
    """Every dictionary and array of the file."""
    inner = (
        mupdf.pdf_document_from_fz_document(document.this)
        if isinstance(document.this, mupdf.FzDocument)
        else document.this
    )
    pending = [mupdf.pdf_new_indirect(inner, xref, 0) for xref in range(1, document.xref_length())]
    while pending:
        holder = pending.pop()
        yield holder
        pending += [value for _, value in _members(holder) if not mupdf.pdf_is_indirect(value) and _is_holder(value)]


def _is_holder(value: Any) -> bool:
    return bool(mupdf.pdf_is_dict(value) or mupdf.pdf_is_array(value))


def _members(holder: Any) -> list[tuple[str | int, Any]]:
    if mupdf.pdf_is_array(holder):
        return [(at, mupdf.pdf_array_get(holder, at)) for at in range(mupdf.pdf_array_len(holder))]
    keys = [mupdf.pdf_to_name(mupdf.pdf_dict_get_key(holder, at)) for at in range(mupdf.pdf_dict_len(holder))]
    return [(key, mupdf.pdf_dict_get_val(holder, at)) for at, key in enumerate(keys) if key not in TECHNICAL]


def _repeats(holder: Any, secrets: Secrets) -> list[str | int]:
    strings = ((key, value) for key, value in _members(holder) if mupdf.pdf_is_string(value))
    return [key for key, value in strings if secrets.are_in(mupdf.pdf_to_text_string(value))]


def remove_traces(document: Any, secrets: Secrets) -> None:
    for holder in _objects(document):
        if mupdf.pdf_is_dict(holder):
            # By now each page has resources of its own; the shared ones still point to pictures as they were.
            is_tree = mupdf.pdf_to_name(mupdf.pdf_dict_gets(holder, "Type")) == "Pages"
            for name in (*DROPPED, *["Resources"] * is_tree):
                mupdf.pdf_dict_dels(holder, name)
        for key in _repeats(holder, secrets):
            put = mupdf.pdf_dict_puts if isinstance(key, str) else mupdf.pdf_array_put
            put(holder, key, mupdf.pdf_new_text_string(""))


def has_traces(document: Any, secrets: Secrets) -> bool:
    return any(_repeats(holder, secrets) for holder in _objects(document))
