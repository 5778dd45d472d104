"""Running heads, feet and page numbers. Markdown leaves them out, so whatever may be content is kept."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.layout.drafts import Draft
from ocr_eval_mcp.layout.pieces import around
from ocr_eval_mcp.layout.prose import has_amount
from ocr_eval_mcp.model import FURNITURE, BlockKind

# Shares of the sheet: how far in furniture may lie, and how far if nothing but its place and size speak for it.
MARGIN, OUTER_MARGIN = 0.2, 0.115
# In sizes of type. Anything lower is a cutting, which has no margins.
LOWEST_SHEET = 25
# Anything slimmer is a till receipt, which has none either.
SLIMMEST_SHEET = 1.9
LONGEST_HEAD = 100
_PAGE_NUMBER = re.compile(
    r"\W*(?:(?:p|page|seite|p[aá]g\w*)\.? )?(?:\d{1,4}|[ivx]{1,6})(?: ?(?:/|\w{2,3} ) ?\d{1,4})?\W*", re.I
)
_IMPRINT = re.compile(r"©|\b(?:copyright|doi|issn|vol|all rights|page \d+)\b", re.I)
_DATE = re.compile(r"(\w+,? ){0,3}\d{1,2}\w{0,2}\W{1,2}(\w+\W{1,2})?(19|20)\d\d\.?")
_FIELD = re.compile(r"^(?!(?:tel|fax|phone)\b)[^\W\d]{4,}[^\d:.]{0,25}: ?\d[\d /.-]{4}", re.I)
_ADDRESS = re.compile(r"https?:|www\.")


def mark_furniture(drafts: list[Draft], body: float, sheet: Box) -> None:
    """`body` is the size of the page's usual type."""
    upright = [draft for draft in drafts if not draft.is_sideways]
    marked: dict[Draft, BlockKind] = {}
    if LOWEST_SHEET * body < sheet.height < SLIMMEST_SHEET * sheet.width:
        from_top = {draft: (draft.box.y0 - sheet.y0, draft.box.y1 - sheet.y0) for draft in upright}
        from_bottom = {draft: (sheet.y1 - draft.box.y1, sheet.y1 - draft.box.y0) for draft in upright}
        marked |= dict.fromkeys(_in_margin(from_top, body, sheet.height), "header")
        marked |= dict.fromkeys(_in_margin(from_bottom, body, sheet.height), "footer")
    if content := [draft.box for draft in upright if draft not in marked]:
        for draft in drafts:
            is_outside = min(draft.box.x1 - sheet.x0, sheet.x1 - draft.box.x0) < OUTER_MARGIN * sheet.width
            if draft.is_sideways and is_outside and draft.box.x_overlap(around(content)) <= 0:
                marked[draft] = "footer"
    for draft in drafts:
        if draft in marked and content and not _is_content(draft):
            draft.kind, draft.level = marked[draft], 0
        elif draft.kind in FURNITURE:
            draft.kind = "paragraph"


def _is_content(draft: Draft) -> bool:
    """A total, a field such as an account's number, a sentence, a letter's date, or a passage in the body's type."""
    text = draft.text
    if _IMPRINT.search(text) or _ADDRESS.search(text) or draft.is_sideways:
        return False
    return (
        has_amount(text)
        or _FIELD.search(text) is not None
        or _is_sentence(text)
        or (draft.size > 0.95 and (len(text) > LONGEST_HEAD or _DATE.fullmatch(text) is not None))
    )


def _is_sentence(text: str) -> bool:
    """A running head has no full stop, and an address or a citation few words in lower case."""
    words = text.split()
    return text[-1] in ".!?" and sum(word.isalpha() and word.islower() for word in words) > max(2, len(words) / 3)


def _in_margin(depths: dict[Draft, tuple[float, float]], body: float, height: float) -> Iterator[Draft]:
    """Goes inward from one edge, by the strips that blank stripes set apart. Depths are of near and far sides."""
    strip: list[Draft] = []
    for draft, following in pairwise(sorted(depths, key=depths.__getitem__)):
        if depths[draft][0] > MARGIN * height or draft.cells:
            return
        strip.append(draft)
        reach = max(depths[each][1] for each in strip) / height
        gap = (depths[following][0] - reach * height) / body
        if gap < 0.5:
            # Text that runs on into the body is part of it.
            if draft.kind in FURNITURE and (
                draft.size < 0.95 or len(draft.text) < 40 or draft.box.y_overlap(following.box) > 0
            ):
                yield draft
            continue
        is_known = any(each.kind in FURNITURE for each in strip) and gap > 1 and reach < MARGIN
        found = [
            each
            for each in strip
            if each.kind in FURNITURE or _looks_like_furniture(each, is_known, reach < OUTER_MARGIN, gap)
        ]
        yield from found
        if not found and reach > OUTER_MARGIN:
            return
        strip = []


def _looks_like_furniture(draft: Draft, is_beside_some: bool, is_outermost: bool, gap: float) -> bool:
    text = draft.text
    if draft.size > 1.1 or len(draft.rows) > 3 or draft.kind in ("caption", "list_item"):
        return False
    if draft.kind == "footnote":
        return (is_outermost or is_beside_some) and not text[0].isdigit() and _IMPRINT.search(text) is not None
    if is_beside_some or not is_outermost:
        return is_beside_some
    if _PAGE_NUMBER.fullmatch(text) or (gap > 1 and (_IMPRINT.search(text) or _ADDRESS.search(text))):
        return True
    is_label = len(draft.rows) == 1 and len(text) < 70 and text[-1] not in ".:"
    is_small = draft.size < 0.95
    return draft.kind != "heading" and ((gap > 1.5 and (is_label or is_small)) or (is_label and is_small))
