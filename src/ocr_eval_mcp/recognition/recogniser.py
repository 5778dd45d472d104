"""From the pictures of lines to their words."""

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

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.page_image import Pixels
from ocr_eval_mcp.model import Line, Word
from ocr_eval_mcp.recognition import ctc
from ocr_eval_mcp.recognition.classifier import Classifier, Frames, Scores, common_classes
from ocr_eval_mcp.recognition.network import Floats, Network, bias_after, compiled, nodes_of, weights
from ocr_eval_mcp.recognition.protocol import Crop, LineRecognition
from ocr_eval_mcp.recognition.rows import Piece, ink_by_column, packed, pieces_of, side_by_side
from ocr_eval_mcp.recognition.threads import on_threads
from ocr_eval_mcp.text.languages import is_unspaced

# In line heights. Chinese punctuation comes with a gap of its own.
WIDE_GAP, WIDE_CJK_GAP = 0.45, 1.0


def compiled_recogniser(model: Any) -> bytes:
    """The network, which scores only the common classes, with the alphabet and the weights of all."""
    alphabet = [ctc.BLANK, *model.get_rt_info("alphabet").astype(str).split("\n"), " "]
    head = nodes_of(model, "MatMul")[-1]
    matrix, bias, common = weights(head), bias_after(head), common_classes(alphabet)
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


class Recogniser:
    def __init__(self, compiled: bytes) -> None:
        archive = np.load(io.BytesIO(compiled))
        self.alphabet: list[str] = archive["alphabet"].tolist()
        self._classifier = Classifier(self.alphabet, archive["weights"], archive["bias"])
        self._network = Network(archive["network"].tobytes())

    def recognise(self, crops: Sequence[Crop], expect_rare: bool, threads: int = 1) -> list[LineRecognition]:
        by_crop = [pieces_of(crop) for crop in crops]
        rows = packed([piece for pieces in by_crop for piece in pieces])
        scores = dict(chain.from_iterable(on_threads(self._read_row, rows, threads)))
        read = dict(zip(scores, self._classifier.frames(list(scores.values()), expect_rare, threads), strict=True))
        return [
            self._recognition(crop, {piece: read[piece] for piece in pieces})
            for crop, pieces in zip(crops, by_crop, strict=True)
        ]

    def _read_row(self, row: list[Piece]) -> list[tuple[Piece, Scores]]:
        pixels, places = side_by_side(row)
        mask = np.zeros((places[-1].stop, places[-1].stop), np.float32)
        for place in places:
            mask[place, : place.start] = mask[place, place.stop :] = -1e4
        features, logits = self._network.run(pixels, mask)
        return [
            (piece, self._classifier.common_scores(features[place], logits[place]))
            for piece, place in zip(row, places, strict=True)
        ]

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
