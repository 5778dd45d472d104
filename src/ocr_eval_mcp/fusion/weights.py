"""The fitted parameters: a few named weights for each question. scripts/fit.py makes them."""

import json
import math
from functools import cache
from pathlib import Path

PATH = Path(__file__).with_name("weights.json")
Features = dict[str, float]
Weights = dict[str, Features]


@cache
def load() -> Weights:
    weights: Weights = json.loads(PATH.read_text("utf-8"))
    return weights


def score(weights: Features, features: Features) -> float:
    return sum(weights.get(name, 0.0) * value for name, value in features.items())


def probability(weights: Features, features: Features) -> float:
    return 1 / (1 + math.exp(-score(weights, features)))


def logit(confidence: float) -> float:
    """Scaled to about -1 to 1."""
    held = min(0.999, max(0.02, confidence))
    return math.log(held / (1 - held)) / 6
