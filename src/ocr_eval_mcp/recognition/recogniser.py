"""From the pictures of lines to their words."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any

import numpy as np
import openvino as ov
import openvino.opset13 as ops
from numpy.typing import NDArray

from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.page_image import Pixels
from ocr_eval_mcp.model import Box, Line, Word
from ocr_eval_mcp.recognition import ctc
from ocr_eval_mcp.recognition.network import Floats, Network, bias_after, compiled, nodes_of, weights
from ocr_eval_mcp.recognition.protocol import Crop, LineRecognition
from ocr_eval_mcp.recognition.rows import Piece, ink_by_column, packed, pieces_of, side_by_side
from ocr_eval_mcp.recognition.threads import on_threads
from ocr_eval_mcp.text.languages import is_unspaced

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


def compiled_recogniser(model: Any) -> bytes:
    """The network, which scores only the common classes, with the alphabet and the weights of all."""
    alphabet = [ctc.BLANK, *model.get_rt_info("alphabet").astype(str).split("\n"), " "]
    head = nodes_of(model, "MatMul")[-1]
    matrix, bias, common = weights(head), bias_after(head), _common(alphabet)
    features = head.input_value(0)
    common_weights = ops.constant(np.ascontiguousarray(matrix[:, common]))
    logits = ops.add(ops.matmul(features, common_weights, False, False), ops.constant(bias[common]))
    # Lines that share a row must not attend to each other.
    mask = ops.parameter([-1, -1], np.float32)
    for attention in nodes_of(model, "Softmax")[:-1]:
        attention.input(0).replace_source_output(ops.add(attention.input_value(0), mask).output(0))
    network = compiled(ov.Model([features, logits.output(0)], [*model.get_parameters(), mask]))
    archive = io.BytesIO()
    np.savez(archive, network=np.frombuffer(network, np.uint8), alphabet=alphabet, weights=matrix, bias=bias)
    return archive.getvalue()


def _common(alphabet: Sequence[str]) -> NDArray[np.intp]:
    return np.flatnonzero([char < COMMON_BELOW for char in alphabet])


class Recogniser:
    def __init__(self, compiled: bytes) -> None:
        archive = np.load(io.BytesIO(compiled))
        self.alphabet: list[str] = archive["alphabet"].tolist()
        self._weights, self._bias, self._common = archive["weights"], archive["bias"], _common(self.alphabet)
        self._network = Network(archive["network"].tobytes())

    def recognise(self, crops: Sequence[Crop], expect_rare: bool, threads: int = 1) -> list[LineRecognition]:
        by_crop = [pieces_of(crop) for crop in crops]
        rows = packed([piece for pieces in by_crop for piece in pieces])
        read = dict(chain.from_iterable(on_threads(lambda row: self._read_row(row, expect_rare), rows, threads)))
        return [
            self._recognition(crop, {piece: read[piece] for piece in pieces})
            for crop, pieces in zip(crops, by_crop, strict=True)
        ]

    def _read_row(self, row: list[Piece], expect_rare: bool) -> list[tuple[Piece, Frames]]:
        pixels, places = side_by_side(row)
        mask = np.zeros((places[-1].stop, places[-1].stop), np.float32)
        for place in places:
            mask[place, : place.start] = mask[place, place.stop :] = -1e4
        features, logits = self._network.run(pixels, mask)
        read = []
        for piece, place in zip(row, places, strict=True):
            count = place.stop - place.start
            likely = self._likely(features[place], logits[place], expect_rare)
            read.append((piece, Frames(*likely, (np.arange(count) + 0.5) / count)))
        return read

    def _recognition(self, crop: Crop, pieces: dict[Piece, Frames]) -> LineRecognition:
        parts: list[tuple[Any, ...]] = []
        count, width = 0, crop.pixels.shape[1]
        for piece, own in pieces.items():
            position = (piece.start + own.position * (piece.end - piece.start)) / width
            parts.append((own.frame + count, own.label, own.probability, position))
            count += len(position)
            ending = "".join(self.alphabet[label] for label in own.label[own.probability > 0.5][-9:])
            if piece.end < width and not is_unspaced(ending):
                parts.append(([count], [len(self.alphabet) - 1], [1.0], [piece.end / width]))
                count += 1
        frames = Frames(*(np.concatenate(column) for column in zip(*parts, strict=True)))
        is_letter = (frames.label > 0) & (frames.label < len(self.alphabet) - 1) & (frames.probability > 0.4)
        unread = _unread(crop.pixels, frames.position[frames.frame[is_letter]])
        return LineRecognition(self._line(frames, crop.pixels, crop.region), unread)

    def _likely(self, features: Floats, logits: Floats, expect_rare: bool) -> tuple[Any, Any, Any]:
        """Scores the rare classes only if they are expected, or if one wins a frame that no common class suits."""
        best = logits.max(axis=1)
        if expect_rare or self._rare_wins(features, best):
            logits = features @ self._weights + self._bias
            return _sparse_softmax(logits, logits.max(axis=1))
        frame, label, probability = _sparse_softmax(logits, best)
        return frame, self._common[label], probability

    def _rare_wins(self, features: Floats, best: Floats) -> bool:
        weakest = [frame for frame in np.argsort(best)[:4] if best[frame] < SURE_LOGIT]
        if not weakest:
            return False
        winners = (features[weakest] @ self._weights + self._bias).argmax(axis=1)
        return any(self.alphabet[winner] >= COMMON_BELOW for winner in winners)

    def _line(self, frames: Frames, crop: Pixels, region: LineRegion) -> Line:
        chars = [self.alphabet[label] for label in frames.label.tolist()]
        probabilities = frames.probability.tolist()
        codes = (ctc.FIRST_CODE - np.log(frames.probability) * ctc.STEPS_PER_NAT).round().astype(int).tolist()
        scores = [char + chr(code) for char, code in zip(chars, codes, strict=True)]
        starts = np.searchsorted(frames.frame, np.arange(len(frames.position) + 1)).tolist()
        ink = ink_by_column(crop)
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


def _sparse_softmax(logits: Floats, best: Floats) -> tuple[Any, Any, Any]:
    least = best + math.log(ctc.LEAST_PROBABILITY)
    frame, label = np.divmod(np.flatnonzero(logits > least[:, None]), logits.shape[1])
    odds = np.exp(logits[frame, label] - best[frame])
    order = np.lexsort((-odds, frame))
    order = order[np.arange(len(order)) - np.searchsorted(frame, frame) < MOST_CLASSES]
    return frame[order], label[order], (odds / np.bincount(frame, odds)[frame])[order]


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
