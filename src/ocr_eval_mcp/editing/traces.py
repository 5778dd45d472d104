"""Where a PDF repeats its pages' words: metadata, bookmarks, notes, thumbnails and attachments."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pymupdf import mupdf

from ocr_eval_mcp.analysis.search import folded

# Copies and private data that can hold the words in any encoding.
DROPPED = ("Metadata", "Thumb", "PieceInfo", "XFA", "AF", "Alternates", "RC", "JS")
# Strings that the file needs, and that no person wrote.
TECHNICAL = {"ID", "Registry", "Ordering", "DA", "O", "U", "OE", "UE", "Perms", "CharSet", "ColorSpace", "CS", "Lang"}
ABOUT_THE_FILE = ("Author", "Subject", "Keywords")
SHORTEST_PART = 4


class Secrets:
    """The erased phrases. A text repeats one if it holds it whole, or holds each of its words."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._phrases = {folded(text): set(filter(None, map(folded, text.split()))) for text in texts if folded(text)}

    def are_in(self, text: str, any_word: bool = False) -> bool:
        """With `any_word`, for an author or a subject, a surname alone is enough."""
        run, words = folded(text), {*map(folded, text.split()), *map(folded, re.split(r"[\W_]+", text))}
        return any(
            (len(phrase) >= SHORTEST_PART and phrase in run)
            or parts <= words
            or (any_word and any(len(part) >= SHORTEST_PART for part in parts & words))
            for phrase, parts in self._phrases.items()
        )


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
    return [key for key, value in strings if secrets.are_in(mupdf.pdf_to_text_string(value), key in ABOUT_THE_FILE)]


def _may_hold(data: bytes, secrets: Secrets) -> bool:
    """Only plain text can be searched."""
    return (
        b"\0" in data
        or data.startswith(b"%PDF")
        or any(secrets.are_in(data.decode(code, "ignore")) for code in ("utf-8", "cp1252"))
    )


def remove_traces(document: Any, secrets: Secrets) -> list[str]:
    """Returns what a person would miss."""
    removed = []
    for name in document.embfile_names():
        if secrets.are_in(name) or _may_hold(document.embfile_get(name), secrets):
            document.embfile_del(name)
            removed.append("attachment")
    for page in document:
        for note in list(page.annots([mupdf.PDF_ANNOT_FILE_ATTACHMENT])):
            if _may_hold(note.get_file(), secrets):
                page.delete_annot(note)
                removed.append("attachment")
    for holder in _objects(document):
        if mupdf.pdf_is_dict(holder):
            # By now each page has resources of its own; the shared ones still point to pictures as they were.
            is_tree = mupdf.pdf_to_name(mupdf.pdf_dict_gets(holder, "Type")) == "Pages"
            for name in (*DROPPED, *["Resources"] * is_tree):
                mupdf.pdf_dict_dels(holder, name)
        for key in _repeats(holder, secrets):
            put = mupdf.pdf_dict_puts if isinstance(key, str) else mupdf.pdf_array_put
            put(holder, key, mupdf.pdf_new_text_string(""))
            removed.append("title, bookmark, note, link or field value")
    return removed


def has_traces(document: Any, secrets: Secrets) -> bool:
    return any(_repeats(holder, secrets) for holder in _objects(document))
