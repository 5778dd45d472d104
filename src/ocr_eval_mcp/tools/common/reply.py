"""The size of a reply. A tool builds its whole result, and `fit` cuts its lists to what a client accepts."""

import math
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

from ocr_eval_mcp import limits
from ocr_eval_mcp.runtime.call import Call

# Kept free for what can only be said after the cut: the progress, the cursor and a hint.
RESERVED_BYTES = 2500
# Examples are worth fewer of the reader's tokens than what was asked for.
EXAMPLES_SHARE = 1 / 3


def size_of(value: object) -> int:
    """In bytes of JSON, which is how clients measure a reply."""
    return len(to_json(value))


def room_beside(call: Call, *parts: object) -> float:
    """The bytes that a reply has left once it holds these parts. Below 0, it is time to stop working and answer."""
    if not call.is_bounded:
        return math.inf
    return call.reply_bytes - RESERVED_BYTES - sum(map(size_of, parts))


def fit(call: Call, result: BaseModel, *lists: str, examples: Sequence[str] = ()) -> dict[str, list[Any]]:
    """Cuts the ends off the result's named lists until it fits, and returns those ends by name.

    The lists share the room evenly, and what a short one leaves goes to the others. One item of `lists` always stays,
    so that a tool which sends the ends with its next reply gets on.
    """
    whole = {name: getattr(result, name) or [] for name in (*lists, *examples)}
    room = room_beside(call, result.model_copy(update={name: [] for name in whole}))
    kept = dict.fromkeys(whole, 0)
    used = {name: 0 for name in whole if whole[name]}
    while used:
        name = min(used, key=used.__getitem__)
        size = size_of(whole[name][kept[name]]) + len(",")
        if name in examples:
            fits = size <= min(room, EXAMPLES_SHARE * call.reply_bytes - used[name])
        else:
            fits = size <= room or not any(kept.values())
        if fits:
            room -= size
            used[name] += size
            kept[name] += 1
        if not fits or kept[name] == len(whole[name]):
            del used[name]
    for name, items in whole.items():
        if items:
            setattr(result, name, items[: kept[name]])
    return {name: items[kept[name] :] for name, items in whole.items()}


def reply_text(result: BaseModel) -> str:
    """A client would cut a longer reply without a word, so none is sent."""
    text = result.model_dump_json()
    hint = "Ask for less, or use the command line, which has no such limit."
    limits.require_within(len(text.encode()), limits.REPLY_BYTES, "The reply", "bytes", hint)
    return text
