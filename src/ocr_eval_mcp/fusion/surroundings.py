"""What a word's surroundings say of a mistake that the engines share: worn print is local, and odd type is hard."""

import math
from itertools import accumulate
from statistics import median

from ocr_eval_mcp.fusion.ensemble import Ensemble
from ocr_eval_mcp.fusion.tokens import confidence_of
from ocr_eval_mcp.fusion.weights import Features
from ocr_eval_mcp.geometry import enclosing

# Slots on each side that count as nearby.
NEARBY = 8
# In heights of a usual word: the bands at the top and foot of the print, where stamps and running heads stand.
EDGE = 3


def surroundings(ensemble: Ensemble) -> list[Features]:
    """For each slot."""
    runs = [slot.get(ensemble.backbone.name, ()) for slot in ensemble.slots]
    boxes = [enclosing(token.box for token in run) for run in runs]
    whole = enclosing(boxes)
    usual_height = max(1.0, median(box.height for box in boxes if box)) if whole else 1.0
    disputed = _nearby([float(len(candidates) > 1) for candidates in ensemble.candidates])
    unsure = _nearby([1 - (confidence_of(run) or 1) for run in runs])
    found = []
    for at, box in enumerate(boxes):
        features = {"disputed_nearby": math.sqrt(disputed[at]), "unsure_nearby": math.sqrt(unsure[at])}
        if box and whole:
            features["odd_size"] = min(1.0, abs(math.log(max(1.0, box.height) / usual_height)))
            features["at_edge"] = float(min(box.y0 - whole.y0, whole.y1 - box.y1) < EDGE * usual_height)
        found.append(features)
    return found


def _nearby(values: list[float]) -> list[float]:
    """The mean of each value's neighbours."""
    sums = [0.0, *accumulate(values)]
    spans = ((max(0, at - NEARBY), min(len(values), at + NEARBY + 1)) for at in range(len(values)))
    return [
        max(0.0, sums[last] - sums[first] - value) / max(1, last - first - 1)
        for value, (first, last) in zip(values, spans, strict=True)
    ]
