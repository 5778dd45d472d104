"""Reading one line."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import openvino as ov
import openvino.opset13 as ops
from numpy.typing import NDArray

from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.page_image import Pixels, resized
from ocr_eval_mcp.model import Box, Line, Word
from ocr_eval_mcp.recognition import ctc
from ocr_eval_mcp.recognition.network import Floats, Network, weights
from ocr_eval_mcp.recognition.protocol import LineRecognition
from ocr_eval_mcp.text.languages import is_unspaced

HEIGHT = 48
# Each new width costs a compilation, so lines are stretched to the nearest of these.
WIDTHS = np.unique(np.round(48 * 1.13 ** np.arange(30) / 8).astype(int) * 8)
LONGEST_PIECE = 1450
# Below this code point lie the alphabets, digits and punctuation: a tenth of the classes, and nearly every frame.
COMMON_BELOW = "\u2190"
SURE_LOGIT = 13.5
MOST_CLASSES = 6
# In line heights. Chinese punctuation comes with a gap of its own.
WIDE_GAP, WIDE_CJK_GAP = 0.45, 1.0


@dataclass(frozen=True)
class Frames:
    """The likely classes of each frame, as parallel arrays ordered by frame. Class 0 is the CTC blank."""

    frame: NDArray[np.intp]
    label: NDArray[np.intp]
    probability: Floats
    # Where each frame's middle lies, in shares of the line's length.
    position: NDArray[np.float64]


class Recogniser:
    def __init__(self, model: Any) -> None:
        self.alphabet = [ctc.BLANK, *model.get_rt_info("alphabet").astype(str).split("\n"), " "]
        head = [node for node in model.get_ordered_ops() if node.get_type_name() == "MatMul"][-1]
        add = next(iter(head.output(0).get_target_inputs())).get_node()
        self._weights, self._bias = weights(head), weights(add).ravel()
        self._common = np.flatnonzero([char < COMMON_BELOW for char in self.alphabet])
        features = head.input_value(0)
        common_weights = ops.constant(np.ascontiguousarray(self._weights[:, self._common]))
        logits = ops.add(ops.matmul(features, common_weights, False, False), ops.constant(self._bias[self._common]))
        self._network = Network(ov.Model([features, logits.output(0)], model.get_parameters()))

    def recognise(self, crop: Pixels, region: LineRegion, squeeze: float, expect_rare: bool) -> LineRecognition:
        zoom = squeeze * HEIGHT / crop.shape[0]
        parts: list[tuple[Any, ...]] = []
        count = 0
        for start, end in pairwise(_cuts(crop, LONGEST_PIECE / zoom)):
            width = int(WIDTHS[np.abs(np.log(WIDTHS / ((end - start) * zoom))).argmin()])
            features, logits = self._network.run(resized(crop[:, start:end], width, HEIGHT))
            frame, label, probability = self._likely(features, logits, expect_rare)
            position = (start + (np.arange(len(logits)) + 0.5) * (end - start) / len(logits)) / crop.shape[1]
            parts.append((frame + count, label, probability, position))
            count += len(logits)
            if end < crop.shape[1] and not is_unspaced(
                "".join(self.alphabet[n] for n in label[probability > 0.5][-9:])
            ):
                parts.append(([count], [len(self.alphabet) - 1], [1.0], [end / crop.shape[1]]))
                count += 1
        frames = Frames(*(np.concatenate(column) for column in zip(*parts, strict=True)))
        is_letter = (frames.label > 0) & (frames.label < len(self.alphabet) - 1) & (frames.probability > 0.4)
        return LineRecognition(
            self._line(frames, crop, region), _unread(crop, frames.position[frames.frame[is_letter]])
        )

    def _likely(self, features: Floats, logits: Floats, expect_rare: bool) -> tuple[Any, Any, Any]:
        """Scores the rare classes only if they are expected, or if one wins a frame that no common class suits."""
        if expect_rare or self._rare_wins(features, logits.max(axis=1)):
            return _sparse_softmax(features @ self._weights + self._bias)
        frame, label, probability = _sparse_softmax(logits)
        return frame, self._common[label], probability

    def _rare_wins(self, features: Floats, best: Floats) -> bool:
        weakest = [frame for frame in np.argsort(best)[:4] if best[frame] < SURE_LOGIT]
        winners = (features[weakest] @ self._weights + self._bias).argmax(axis=1)
        return any(self.alphabet[winner] >= COMMON_BELOW for winner in winners)

    def _line(self, frames: Frames, crop: Pixels, region: LineRegion) -> Line:
        chars = [self.alphabet[label] for label in frames.label.tolist()]
        probabilities = frames.probability.tolist()
        codes = (ctc.FIRST_CODE - np.log(frames.probability) * ctc.STEPS_PER_NAT).round().astype(int).tolist()
        scores = [char + chr(code) for char, code in zip(chars, codes, strict=True)]
        starts = np.searchsorted(frames.frame, np.arange(len(frames.position) + 1)).tolist()
        ink = _ink_by_column(crop)
        inked = ink > 0.3 * ink.max()
        drafts: list[_Draft] = []
        pending: list[str] = []
        previous, last_packed, spaced = ctc.BLANK, "", True
        for position, (first, last) in zip(frames.position.tolist(), pairwise(starts), strict=True):
            packed = "".join(scores[first:last])
            if packed != last_packed or last - first > 1:
                pending.append(packed)
            char, last_packed = chars[first], packed
            if char.isspace():
                if not spaced:
                    drafts[-1].frames += pending[:-1]
                    pending = pending[-1:]
                spaced = True
            elif char != ctc.BLANK:
                if char != previous:
                    spaced = spaced or _has_wide_gap(inked, drafts[-1], char, position, crop.shape[0])
                    if spaced or is_unspaced(char + drafts[-1].text[-1]):
                        drafts.append(_Draft(position, position, joined=not spaced))
                    drafts[-1].text += char
                    drafts[-1].probabilities.append(0.0)
                    spaced = False
                draft = drafts[-1]
                draft.end, draft.probabilities[-1] = position, max(draft.probabilities[-1], probabilities[first])
                draft.frames += pending
                pending = []
            previous = char
        if not drafts:
            return Line(())
        drafts[-1].frames += pending
        spans = _spans(drafts, ink, inked, crop.shape[0])
        return Line(tuple(draft.word(region.box(*span)) for draft, span in zip(drafts, spans, strict=True)))


@dataclass
class _Draft:
    """A word in the making, from the position of its first letter to that of its last."""

    start: float
    end: float
    joined: bool
    text: str = ""
    probabilities: list[float] = field(default_factory=list)
    frames: list[str] = field(default_factory=list)

    def word(self, box: Box) -> Word:
        return Word(self.text, box, min(self.probabilities), self.joined, lattice=ctc.FRAME_BREAK.join(self.frames))


def _has_wide_gap(inked: NDArray[np.bool_], before: _Draft, char: str, position: float, height: int) -> bool:
    """The recogniser often gives no space for a gap that is wider than one."""
    gap = math.ceil(height * (WIDE_CJK_GAP if is_unspaced(before.text[-1] + char) else WIDE_GAP))
    return bytes(gap) in inked[int(before.end * len(inked)) : int(position * len(inked))].tobytes()


def _sparse_softmax(logits: Floats) -> tuple[Any, Any, Any]:
    shifted = logits - logits.max(axis=1, keepdims=True)
    frame, label = np.divmod(np.flatnonzero(shifted > math.log(ctc.LEAST_PROBABILITY)), logits.shape[1])
    odds = np.exp(shifted[frame, label])
    order = np.lexsort((-odds, frame))
    order = order[np.arange(len(order)) - np.searchsorted(frame, frame) < MOST_CLASSES]
    return frame[order], label[order], (odds / np.bincount(frame, odds)[frame])[order]


def _ink_by_column(crop: Pixels) -> Floats:
    """How far each column strays from the paper, leaving out the edges where neighbouring lines reach in."""
    edge = crop.shape[0] // 6
    band = crop[edge : crop.shape[0] - edge]
    paper = np.median(band[::2, ::4])
    ink: Floats = np.maximum(band.max(axis=0) - paper, paper - band.min(axis=0)).astype(np.float32)
    return ink


def _unread(crop: Pixels, letters: NDArray[np.float64]) -> float:
    height, width = crop.shape
    total = 0.0
    for start, end in pairwise([-height / 2, *(letters * width).tolist(), width + height / 2]):
        if end - start > 2.5 * height:
            part = crop[:, int(start + height * 0.6) : int(end - height * 0.6)].astype(np.int16)
            # Upright strokes tell letters from rules and rows of dots.
            edges = np.abs(part[:, 2:] - part[:, :-2]) > 0.25 * np.ptp(crop) + 10
            strokes = np.flatnonzero(edges.sum(axis=0) > 0.25 * height)
            total += len(np.unique(strokes // height))
    return total


def _cuts(crop: Pixels, longest: float) -> list[int]:
    """Columns at which to cut an overlong line, each in the widest gap near an even share."""
    height, width = crop.shape
    count = math.ceil(width / longest)
    if count < 2:
        return [0, width]
    ink = np.convolve(_ink_by_column(crop), np.hanning(max(3, height // 2)), "same")
    reach = max(1, width // count // 5)
    shares = (width * n // count for n in range(1, count))
    return [0, *(at - reach + int(ink[at - reach : at + reach].argmin()) for at in shares), width]


def _spans(drafts: list[_Draft], ink: Floats, inked: NDArray[np.bool_], height: int) -> list[tuple[float, float]]:
    """Each word's stretch of the line: split at the blank between words, then trimmed to the ink."""
    width, margin = len(ink), 1 + height // 16
    blur = np.convolve(ink, np.hanning(max(3, min(width, height // 3))), "same")
    edges = [0]
    for before, after in pairwise(drafts):
        low, high = int(before.end * width), int(after.start * width)
        edges.append(low + int(blur[low : max(high, low + 1)].argmin()))
    spans = []
    for start, end in pairwise([*edges, width]):
        ink_columns = np.flatnonzero(inked[start:end])
        if len(ink_columns):
            start, end = max(start, start + ink_columns[0] - margin), min(end, start + ink_columns[-1] + 1 + margin)
        spans.append((float(start / width), float(max(end, start + 1) / width)))
    return spans
