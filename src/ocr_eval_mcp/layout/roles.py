"""Amends what the layout model called each block, by what it does not see: margins, markers, weight and flow."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.layout.drafts import Draft
from ocr_eval_mcp.layout.furniture import mark_furniture
from ocr_eval_mcp.layout.order import is_left_open
from ocr_eval_mcp.layout.pieces import Piece, pitch_of
from ocr_eval_mcp.layout.prose import continuity, ends_sentence, has_amount, is_list_marker, is_number, starts_caption
from ocr_eval_mcp.layout.typeface import Typefaces
from ocr_eval_mcp.model import FURNITURE, BlockKind

PLAIN_BULLETS = "•●▪■◦➢►"
TEXT = ("paragraph", "list_item")
FLOATS = ("figure", "table", "caption", "footnote")
_SECTION_NUMBER = re.compile(r"(?:(?:\d{1,2}|[A-Z]|[IVX]{1,4})\.)*(?:\d{1,2}|[IVX]{1,4}(?=\.))\.?(?= \D)")


def refined(drafts: list[Draft], types: Typefaces, sheet: Box) -> list[Draft]:
    drafts = [part for draft in _without_false_headings(drafts, types) for part in _list_items(draft)]
    for draft in drafts:
        draft.size = types.size(max(draft.pieces, key=lambda piece: len(piece.text))) / types.body_size
    mark_furniture(drafts, types.body_size, sheet)
    for draft, following in zip(drafts, [*drafts[1:], None], strict=True):
        if _is_heading(draft, following, types):
            draft.kind, draft.level = "heading", _heading_level(draft)
        elif draft.kind == "heading":
            draft.kind, draft.level = "paragraph", 0
    _nest_lists(drafts)
    heads, feet = ([draft for draft in drafts if draft.kind == kind] for kind in FURNITURE)
    return heads + _floats_moved([draft for draft in drafts if draft.kind not in FURNITURE]) + feet


def _follows_closely(above: Draft, below: Draft, types: Typefaces) -> bool:
    """Whether one is the next line of the other, in the same type."""
    last, first = above.pieces[-1], below.pieces[0]
    is_next = 0.5 < (first.box.mid_y - last.box.mid_y) / first.height < 1.6 and first.box.x_overlap(above.box) > 0
    if not is_next or ends_sentence(last.text) or last.text.isupper() != first.text.isupper():
        return False
    return types.size(last) == types.size(first) and types.is_bold(last) == types.is_bold(first)


def _without_false_headings(drafts: list[Draft], types: Typefaces) -> list[Draft]:
    """The model may take one line of a heading, or of an address, for a heading of its own."""
    kept: list[Draft] = []
    for before, draft in zip([None, *drafts], drafts, strict=False):
        kinds = {before.kind, draft.kind} if before else set()
        is_mixed = "heading" in kinds and kinds <= {"heading", *TEXT} and not _SECTION_NUMBER.match(draft.text)
        is_short = is_mixed and len(kept[-1].rows) + len(draft.rows) <= 4 and not _has_marker(draft.lines[0])
        if is_short and _follows_closely(kept[-1], draft, types):
            first = kept[-1].pieces[0]
            stands_out = types.is_bold(first) or types.size(first) > types.body_size or kinds == {"heading"}
            kind: BlockKind = "heading" if stands_out else "paragraph"
            kept[-1] = Draft(kind, kept[-1].pieces + draft.pieces, kept[-1].level if stands_out else 0)
        else:
            kept.append(draft)
    return kept


def _has_marker(line: Piece) -> bool:
    words = [word.text for word in line.words[:2]]
    if words[0][0] in PLAIN_BULLETS:
        return line.letters > 0
    # A dash before a number is its sign.
    return len(words) > 1 and is_list_marker(words[0]) and not (words[0] in "-–—" and is_number(words[1]))


def _list_items(draft: Draft) -> Iterator[Draft]:
    """Each line with a marker starts an item, in a list or where there are several."""
    if draft.kind not in TEXT:
        yield draft
        return
    lines = draft.lines

    def starts_item(at: int) -> bool:
        if at == 0 or not _has_marker(lines[at]):
            return _has_marker(lines[at])
        # A sentence may wrap just before a number or a dash.
        hangs = lines[at].box.x0 < lines[at - 1].box.x0 - lines[at].height / 2
        return hangs or _has_marker(lines[at - 1]) or not is_left_open(lines[max(0, at - 2) : at])

    starts = list(filter(starts_item, range(len(lines))))
    if draft.kind == "paragraph" and len(starts) < 2 and not (starts == [0] and lines[0].text[0] in PLAIN_BULLETS):
        yield draft
        return
    for start, end in pairwise(sorted({0, *starts, len(lines)})):
        kind = "list_item" if start in starts else draft.kind
        yield Draft(kind, [piece for row in draft.rows[start:end] for piece in row])


def _nest_lists(drafts: list[Draft]) -> None:
    margins: list[float] = []
    for draft in drafts:
        if draft.kind != "list_item":
            margins = []
            continue
        first = draft.lines[0]
        x = first.box.x0
        while margins and not -0.7 * first.height < x - margins[-1] < 6 * first.height:
            margins.pop()
        if not margins or x - margins[-1] > 0.9 * first.height:
            margins.append(x)
        draft.level = len(margins)


def _is_heading(draft: Draft, following: Draft | None, types: Typefaces) -> bool:
    text = draft.text
    letters = sum(map(str.isalpha, text))
    if draft.kind == "heading":
        return letters > 0 and len(text) <= 250 and not has_amount(text.split()[-1])
    if draft.kind not in TEXT or not following or following.kind not in TEXT:
        return False
    is_short = len(draft.pieces) <= 2 and 4 < len(text) < 120 and letters > 0.6 * len(text)
    is_title = not text[0].islower() and not starts_caption(text) and (text.isupper() or not ends_sentence(text))
    if not (is_short and is_title and following.lines[0].is_wordy):
        return False
    stands_out = draft.size > 1.25 or all(types.is_bold(piece) for piece in draft.pieces if len(piece.text) > 3)
    return stands_out and not types.is_bold(following.pieces[-1])


def _heading_level(draft: Draft) -> int:
    """By the heading alone, so that levels agree from page to page."""
    if number := _SECTION_NUMBER.match(draft.text):
        return min(6, 2 + number[0].rstrip(".").count("."))
    if draft.level or draft.size >= 1.5:
        return 1
    return 2 if draft.size > 1.1 or draft.text.isupper() else 3


def _next_text(body: Draft, later: list[Draft]) -> Draft | None:
    """The model often takes footnotes for paragraphs, but they start in smaller type and end the column."""
    in_notes = False
    for draft in later:
        is_under = draft.kind in TEXT and draft.box.y0 > body.box.y1 and draft.box.x_overlap(body.box) > 0
        if is_under and (in_notes or pitch_of(draft.pieces) < 0.93 * pitch_of(body.pieces)):
            in_notes = True
        elif draft.kind not in FLOATS:
            return draft
    return None


def _floats_moved(drafts: list[Draft]) -> list[Draft]:
    """A figure, table or note that stands inside a sentence goes after the sentence's paragraph."""
    for at, draft in enumerate(drafts):
        if draft.kind in TEXT and is_left_open(draft.lines):
            rest = _next_text(draft, drafts[at + 1 :])
            if rest and rest.kind == "paragraph" and continuity(draft.lines[-1].text, rest.lines[0].text) > 0:
                drafts.remove(rest)
                drafts.insert(at + 1, rest)
    return drafts
