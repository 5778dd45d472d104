"""What a model answered, and the page's Markdown within that."""

import re
from dataclasses import dataclass

from ocr_eval_mcp.errors import OcrError

_THINKING = re.compile(r"\A\s*(<think(ing)?>.*?(</think(ing)?>|\Z)|◁think▷.*?(◁/think▷|\Z))", re.S)
# Some chat templates open the thinking themselves, so the answer has only its end.
_END_OF_THINKING = "</think>"
# DeepSeek-OCR's label and box of a block, and Qwen's box of a phrase.
_GROUNDING = re.compile(
    r"<\|ref\|>(?:text|title|sub_title|table|image|equation|\w+_(?:caption|footnote))<\|/ref\|>"
    r"|<\|det\|>[^<]*+<\|/det\|>|<\|box_start\|>[^<]*+<\|box_end\|>"
)
# Each run of these starts a block: DocTags, and PaddleOCR-VL.
_LOCATIONS = re.compile(r"(?:<loc_\d++>|<\|LOC_\w++\|>)++")
_CELL = re.compile(r"<(?:[felux]cel|ched|rhed|srow)>")
_CONTROL = re.compile(
    r"<\|[\w/]++\|>|</?(?:answer|doctag|otsl|text|picture|page_(?:header|footer|break)|section_header_level_\d"
    r"|list_item|(?:un)?ordered_list|footnote|formula|end_of_utterance)>"
)
_REFUSAL = re.compile(
    r"\b(?:I|I'm|I am|model)\b[^.\n]{0,40}(?:can't|cannot|can not|unable|not able|won't|don't|do not)[^.\n]{0,60}"
    r"\b(?:assist|help with|help you with|comply|transcri\w+|images?|pictures?|request)\b",
    re.I,
)
LONGEST_REFUSAL = 500


@dataclass(frozen=True)
class Answer:
    """As it is cached. Later versions must still read it, or users pay again."""

    text: str
    is_cut_off: bool
    input_tokens: int | None
    output_tokens: int | None
    seconds: float


class EndpointDown(OcrError):
    """A failure that every other page would meet too."""

    def __init__(self, message: str, hint: str) -> None:
        super().__init__("engine_not_available", message, hint, retryable=True)


def refused(model: str, words: str) -> OcrError:
    hint = "Change prompt in its profile, check that the model takes images, or use another engine."
    return OcrError("engine_failed", f"{model} refused to read this page: {words}", hint)


def without_asides(answer: str) -> str:
    """Less the model's thinking, location marks and control tokens."""
    text = _THINKING.sub("", answer).split(_END_OF_THINKING, 1)[-1]
    text = _LOCATIONS.sub("\n", _GROUNDING.sub("", text))
    text = _CELL.sub(" ", text).replace("<nl>", "\n")
    return _CONTROL.sub("", text).strip()


def sounds_like_refusal(text: str) -> bool:
    """A page may say the same, so this alone is no proof."""
    return len(text) <= LONGEST_REFUSAL and _REFUSAL.search(text.replace("’", "'")) is not None
