"""The recogniser's last layer. The network scores the common classes, and the rare ones are scored only at need."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocr_eval_mcp.recognition import ctc
from ocr_eval_mcp.recognition.network import Floats
from ocr_eval_mcp.recognition.threads import on_threads

# Below this code point lie the alphabets, digits and punctuation: a twentieth of the classes, and nearly every frame.
COMMON_BELOW = "\u2190"
# Logits of the best common class: one that no rare class beats, and one under which a rare class is likely.
SURE_LOGIT, WEAK_LOGIT = 23.0, 13.5
# Rare classes are looked for in so many weak frames of each piece of a line, and in so many frames at once.
WEAKEST, AT_ONCE = 4, 64
MOST_CLASSES = 6


class Frames(NamedTuple):
    """The likely classes of each frame, as parallel arrays ordered by frame. Class 0 is the CTC blank."""

    frame: NDArray[np.intp]
    label: NDArray[np.intp]
    probability: Floats
    # Where each frame's middle lies, in shares of the line's length.
    position: NDArray[np.float64]


class Scores(NamedTuple):
    """A piece of a line, by the common classes alone."""

    frames: Frames
    # The frames that a rare class could win, weakest first, their features, and how many of them are weak.
    unsure: NDArray[np.intp]
    features: Floats
    weak_count: int


def common_classes(alphabet: Sequence[str]) -> NDArray[np.intp]:
    return np.flatnonzero([char < COMMON_BELOW for char in alphabet])


class Classifier:
    def __init__(self, alphabet: Sequence[str], weights: Floats, bias: Floats) -> None:
        self._weights, self._bias, self._common = weights, bias, common_classes(alphabet)

    def common_scores(self, features: Floats, logits: Floats) -> Scores:
        best = logits.max(axis=1)
        frame, label, probability = _sparse_softmax(logits, best)
        frames = Frames(frame, self._common[label], probability, (np.arange(len(best)) + 0.5) / len(best))
        unsure = np.argsort(best)[: np.count_nonzero(best < SURE_LOGIT)]
        return Scores(frames, unsure, features[unsure], min(WEAKEST, int(np.count_nonzero(best < WEAK_LOGIT))))

    def frames(self, pieces: Sequence[Scores], expect_rare: bool, threads: int) -> list[Frames]:
        """With the rare classes if they are expected, or if one wins a weak frame of the piece."""
        rare = range(len(pieces)) if expect_rare else self._with_rare_winners(pieces)
        mended = dict(zip(rare, on_threads(lambda at: self._with_rare(pieces[at]), rare, threads), strict=True))
        return [mended.get(at, piece.frames) for at, piece in enumerate(pieces)]

    def _with_rare_winners(self, pieces: Sequence[Scores]) -> list[int]:
        # For all pieces together, since the time goes on fetching the weights.
        weakest = [(at, features) for at, piece in enumerate(pieces) for features in piece.features[: piece.weak_count]]
        found: set[int] = set()
        for start in range(0, len(weakest), AT_ONCE):
            owners, features = zip(*weakest[start : start + AT_ONCE], strict=True)
            winners = self._logits(np.array(features)).argmax(axis=1)
            found.update(np.compress(~np.isin(winners, self._common), owners).tolist())
        return sorted(found)

    def _with_rare(self, piece: Scores) -> Frames:
        logits = self._logits(piece.features)
        at, label, probability = _sparse_softmax(logits, logits.max(axis=1))
        common, is_sure = piece.frames, ~np.isin(piece.frames.frame, piece.unsure)
        frame = np.concatenate([common.frame[is_sure], piece.unsure[at]])
        label = np.concatenate([common.label[is_sure], label])
        probability = np.concatenate([common.probability[is_sure], probability])
        order = np.argsort(frame, kind="stable")
        return Frames(frame[order], label[order], probability[order], piece.frames.position)

    def _logits(self, features: Floats) -> Floats:
        logits = features @ self._weights
        logits += self._bias
        return logits


def _sparse_softmax(logits: Floats, best: Floats) -> tuple[Any, Any, Any]:
    least = best + math.log(ctc.LEAST_PROBABILITY)
    frame, label = np.divmod(np.flatnonzero(logits > least[:, None]), logits.shape[1])
    odds = np.exp(logits[frame, label] - best[frame])
    order = np.lexsort((-odds, frame))
    order = order[np.arange(len(order)) - np.searchsorted(frame, frame) < MOST_CLASSES]
    return frame[order], label[order], (odds / np.bincount(frame, odds)[frame])[order]
