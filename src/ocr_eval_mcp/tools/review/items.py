"""What of a page is put before a reviewer, and what an item's id stands for."""

import hashlib
from collections.abc import Iterator, Sequence
from statistics import median

from pydantic import BaseModel

from ocr_eval_mcp.documents.corrections.placing import are_close, place_of, to_shares
from ocr_eval_mcp.documents.corrections.store import LONGEST_TEXT, Correction, Stored
from ocr_eval_mcp.editing.marks import Window
from ocr_eval_mcp.errors import printable
from ocr_eval_mcp.fusion.doubts import doubtful_words, risk_of
from ocr_eval_mcp.geometry import Box, enclosing
from ocr_eval_mcp.job_types import PageRef
from ocr_eval_mcp.model import Line, Page, Word, join_words
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.cursor import QUOTING
from ocr_eval_mcp.runtime.host import key_of
from ocr_eval_mcp.search.labels import runs_down
from ocr_eval_mcp.text.words import has_digit

# In heights of the words: how much of their line is shown on each side, and the margins around that.
CONTEXT, SIDE_MARGIN, MARGIN = 5, 1.5, 0.3
CONTEXT_CHARS = 60
MOST_WORDS = 6


class Question(Stored):
    """It becomes a correction when its `text` is answered."""

    draft: Correction
    is_protected: bool = False
    # The name under which its sample is kept, if it is a line of one.
    sample: str = ""


class Item(Question):
    line: str
    window: Window
    # The lowest are shown first.
    rank: float


def word_items(ref: PageRef, page: Page, numbers_only: bool) -> Iterator[Item]:
    doubtful = {id(word) for word in doubtful_words(page) if word.box}
    for line in page.lines:
        for run in _runs(line.words, doubtful):
            doubts = [word for word in line.words[run.start : run.stop] if id(word) in doubtful]
            if doubts and (has_digit(join_words(doubts)) or not numbers_only):
                yield _item(ref, page, line, run, -max(risk_of(word) for word in doubts))


def _runs(words: Sequence[Word], doubtful: set[int]) -> list[range]:
    """Doubts side by side are one item, as the space may be the mistake. A lone mark may be a piece of one."""
    runs: list[range] = []
    for at, word in enumerate(words):
        is_mark = not word.reviewed and not any(map(str.isalnum, word.text))
        if id(word) not in doubtful and not is_mark:
            continue
        if runs and runs[-1].stop == at and len(runs[-1]) < MOST_WORDS and are_close(words[at - 1], word):
            runs[-1] = range(runs[-1].start, at + 1)
        else:
            runs.append(range(at, at + 1))
    return runs


def line_items(ref: PageRef, uncorrected: Page, page: Page) -> Iterator[Item]:
    """The engine's own lines, each shown as corrected so far. Their order is random, and always the same."""
    boxes = [(line, box) for line in page.lines if (box := line.box)] if page is not uncorrected else []
    for line in uncorrected.lines:
        box = line.box
        if box is None or len(line.text) > LONGEST_TEXT:
            continue
        item = _item(ref, uncorrected, line, range(len(line.words)), 0)
        text = line.text
        if page is not uncorrected:
            now, its_box = max(boxes, key=lambda each: box.iou(each[1]), default=(line, None))
            is_there = its_box and its_box.y_overlap(box) > min(box.height, its_box.height) / 2 and box.iou(its_box)
            text = now.text[:LONGEST_TEXT] if is_there else ""
        rank = int.from_bytes(hashlib.sha256(item.draft.id.encode()).digest()[:6])
        yield item.model_copy(
            update={"draft": item.draft.model_copy(update={"text": text}), "line": text, "rank": rank}
        )


def _item(ref: PageRef, page: Page, line: Line, span: range, rank: float) -> Item:
    words = line.words[span.start : span.stop]
    boxes = [word.box for word in words if word.box]
    text = join_words(words)
    before, after = join_words(line.words[: span.start]), join_words(line.words[span.stop :])
    draft = Correction(
        digest=ref.digest,
        path=printable(str(ref.source.path)),
        page=ref.number,
        places=tuple(place_of(page, box) for box in boxes),
        read=text,
        text=text,
        before=before[-CONTEXT_CHARS:],
        after=after[:CONTEXT_CHARS],
    )
    start = max(0, len(before) - CONTEXT_CHARS)
    quote = line.text[start : len(before) + len(text) + CONTEXT_CHARS + 2]
    return Item(draft=draft, is_protected=ref.is_secret, line=quote, window=_window(page, line, boxes, text), rank=rank)


def _window(page: Page, line: Line, boxes: Sequence[Box], text: str) -> Window:
    words = enclosing(boxes)
    assert words
    if runs_down(text, words):
        return Window(to_shares(page), words.grown(words.width), words, words.width)
    height = max(1.0, median(box.height for box in boxes))
    whole = line.box or words
    x0 = max(whole.x0, words.x0 - CONTEXT * height) - SIDE_MARGIN * height
    x1 = min(whole.x1, words.x1 + CONTEXT * height) + SIDE_MARGIN * height
    shown = Box(x0, words.y0 - MARGIN * height, x1, words.y1 + MARGIN * height)
    return Window(to_shares(page), shown, words, height)


def keep(call: Call, name: str, value: BaseModel, on_disk: bool) -> None:
    """For a later submit_review: in memory, and with the cache, so that it outlasts a restart."""
    key, data = key_of(QUOTING, "review", name), value.model_dump_json().encode()
    call.host.handles.put(key, data)
    if on_disk:
        call.host.cache.put(key, data)


def recall[Kept: BaseModel](call: Call, name: str, kind: type[Kept]) -> Kept | None:
    key = key_of(QUOTING, "review", name)
    data = call.host.handles.get(key) or call.host.cache.get(key)
    return kind.model_validate_json(data) if isinstance(data, bytes) else None
