"""Cutting a label from a value that it runs into, as in "Total:12.50"."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from statistics import median

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.model import Line, Word
from ocr_eval_mcp.text.words import split_word

Measure = Callable[[str], float]
# Not in a time or a URL.
_LABEL_END = re.compile(r"(?<=[^\W\d][:：])(?=[^\s/])")
# Rough widths in ems, between those of Times and Helvetica.
_EMS = dict.fromkeys("iljtfrI:;.,'!/-()", 0.29) | dict.fromkeys("mMW@", 0.87) | {"w": 0.72}
SAMPLE = 200


def _proportional(text: str) -> float:
    return sum(_EMS.get(char) or (1.0 if char >= "\u2e80" else 0.69 if char.isupper() else 0.52) for char in text)


def _measure_of(words: Sequence[Word]) -> Measure:
    """Proportional or fixed pitch, whichever explains the words' widths better."""
    sized = list(islice(((word.text, word.box.width) for word in words if word.box and len(word.text) > 3), SAMPLE))

    def misfit(measure: Measure) -> float:
        ems = [width / measure(text) for text, width in sized]
        usual = median(ems)
        return median(abs(em - usual) for em in ems) / (usual or 1)

    return len if len(sized) > 2 and misfit(len) < misfit(_proportional) else _proportional


def runs_down(text: str, box: Box | None) -> bool:
    """Whether the words run along the height of their box, as in a margin."""
    return box is not None and len(text) > 2 and box.height > 2.5 * box.width


def with_labels_apart(lines: Sequence[Line]) -> list[list[Word]]:
    """Each line's words. The cut has to be exact to a letter, since a value may be erased."""
    measure = _measure_of([word for line in lines for word in line.words])

    def pieces(word: Word) -> list[Word]:
        parts = _LABEL_END.split(word.text, maxsplit=1)
        if len(parts) == 1 or runs_down(word.text, word.box):
            return [word]
        label, value = split_word(word, parts)
        if box := word.box:
            cut = box.x0 + box.width * measure(label.text) / measure(word.text)
            return [replace(label, box=box._replace(x1=cut)), replace(value, box=box._replace(x0=cut))]
        return [label, value]

    return [[piece for word in line.words for piece in pieces(word)] for line in lines]
