"""Each slot's vote: how likely each candidate is to be the best, and how likely it is that none is right."""

import math
from collections import defaultdict
from dataclasses import dataclass

from ocr_eval_mcp.fusion.alignment import Slot
from ocr_eval_mcp.fusion.ensemble import Candidate, Ensemble
from ocr_eval_mcp.fusion.evidence import Evidence, trust
from ocr_eval_mcp.fusion.tokens import confidence_of
from ocr_eval_mcp.fusion.weights import Features, Weights, probability, score

# A witness's silence does not strike out a word of which the first is this sure, or any is that sure amid a line.
SURE_TO_KEEP, SURE_TO_ADD = 0.6, 0.92


@dataclass(frozen=True)
class Ballot:
    """A slot's candidates that may win, each with its features."""

    slot: Slot
    candidates: list[Candidate]
    features: list[Features]
    page_trust: float

    def shares(self, weights: Features) -> list[float]:
        if len(self.candidates) == 1:
            return [1.0]
        scores = [score(weights, each) for each in self.features]
        odds = [math.exp(value - max(scores)) for value in scores]
        return [value / sum(odds) for value in odds]

    def risk_features(self, shares: list[float]) -> Features:
        """What tells that no candidate is right."""
        features: Features = defaultdict(float, base=1.0, close_call=1 - max(shares), page_trust=self.page_trust)
        for share, each in zip(shares, self.features, strict=True):
            for name, value in each.items():
                features[name] += share * value
        return features


@dataclass(frozen=True)
class Vote:
    slot: Slot
    # The probability that each is right. What they lack of 1 is the probability that none is.
    probabilities: dict[Candidate, float]
    none_right: float

    @property
    def winner(self) -> Candidate:
        return max(self.probabilities, key=self.probabilities.__getitem__)


def ballots(ensemble: Ensemble) -> list[Ballot]:
    evidence, page_trust = Evidence(ensemble), trust(ensemble.priors[ensemble.voters[0]])
    found = []
    for at, (slot, candidates) in enumerate(zip(ensemble.slots, ensemble.candidates, strict=True)):
        if _must_stay(ensemble, slot):
            candidates = [each for each in candidates if each.words or not all(by.is_witness for by in each.voters)]
        found.append(Ballot(slot, candidates, [evidence.features(at, each) for each in candidates], page_trust))
    return found


def _must_stay(ensemble: Ensemble, slot: Slot) -> bool:
    for witness in ensemble.witnesses:
        run = slot.get(witness.name, ())
        letters, confidence = sum(char.isalnum() for token in run for char in token.key), confidence_of(run) or 0
        if letters > 1 and confidence >= SURE_TO_KEEP and witness is ensemble.witnesses[0]:
            return True
        if letters and confidence >= SURE_TO_ADD and run[0].line_length > 2:
            return True
    return False


def model_of(ensemble: Ensemble) -> str:
    """A text without confidences changes what every other sign means, so each mix has weights of its own."""
    if not ensemble.has_texts:
        return "witnesses"
    return "mixed" if ensemble.readings.has_witness else "texts"


def count(cast: list[Ballot], model: str, weights: Weights) -> list[Vote]:
    votes = []
    for ballot in cast:
        shares = ballot.shares(weights[f"choice_{model}"])
        none_right = probability(weights[f"risk_{model}"], ballot.risk_features(shares))
        # A slot is left empty only for want of a better reading, which is no reason to expect a word there.
        none_right *= sum(share for share, each in zip(shares, ballot.candidates, strict=True) if each.words)
        probabilities = {each: share * (1 - none_right) for each, share in zip(ballot.candidates, shares, strict=True)}
        votes.append(Vote(ballot.slot, probabilities, none_right))
    return votes
