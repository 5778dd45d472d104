"""Whether a text matches the pixels."""

from __future__ import annotations

from collections.abc import Sequence

from ocr_eval_mcp.model import Word, join_words
from ocr_eval_mcp.recognition import ctc

# In nats: the most that the recogniser's scores can hold against a text.
LEAST_SUPPORT = -12.0
LONGEST_SCORED = 80


def lattice_support(words: Sequence[Word], text: str) -> float | None:
    """In nats, how much better the recogniser's scores under these words fit the text than the words themselves."""
    frames = ctc.FRAME_BREAK.join(word.lattice for word in words if word.lattice)
    if not frames:
        return None
    own, text = join_words(words), " ".join(text.split())
    if max(len(own), len(text)) > LONGEST_SCORED:
        return LEAST_SUPPORT
    lead = " " if frames.startswith(" ") else ""
    theirs = ctc.log_likelihood(frames, lead + _with_marks_of(own, text))
    return max(LEAST_SUPPORT, theirs - ctc.log_likelihood(frames, lead + own))


def _with_marks_of(own: str, text: str) -> str:
    """The text between the other's outer punctuation, in which readings differ without a word being wrong."""
    ours, theirs = ([at for at, char in enumerate(each) if char.isalnum()] for each in (own, text))
    if not (ours and theirs):
        return text
    return own[: ours[0]] + text[theirs[0] : theirs[-1] + 1] + own[ours[-1] + 1 :]
