"""How wrong each reading is expected to be, given the votes, and how far that can be relied on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ocr_eval_mcp.fusion.ensemble import Ensemble, essence_of
from ocr_eval_mcp.fusion.readings import Reading
from ocr_eval_mcp.fusion.tokens import spelling
from ocr_eval_mcp.fusion.voting import Vote
from ocr_eval_mcp.fusion.weights import Features
from ocr_eval_mcp.text.words import bag, bag_distance

# The misjudgements of one page have common causes, so more words than this make a gap no surer.
INDEPENDENT_WORDS = 300
# In standard deviations, if each disputed word were a toss of a coin.
CLEAR_LEAD = 0.8


@dataclass(frozen=True)
class Expected:
    """Word errors, by reading and for the fused text, and the words that the page is expected to have."""

    errors: dict[Reading, float]
    fused_error: float
    words: float

    def spread_features(self, reading: Reading, has_company: bool) -> Features:
        """What moves the ends of an estimate's range, on a square-root scale, where its misses are about even."""
        unsettled = math.sqrt(self.fused_error)
        if not reading.is_witness:
            return {"text": 1.0, "text_unsettled": unsettled}
        # A witness that often wins the votes has its errors where they are hardest to see.
        role = "leading" if not has_company or reading.has_lattice else "following"
        return {role: 1.0, f"{role}_unsettled": unsettled}

    def margin(self, distance: float) -> float:
        """The lead that chance seldom gives one of two readings which are this far apart."""
        return CLEAR_LEAD * math.sqrt(distance / (1 + min(self.words, INDEPENDENT_WORDS)))


def expect(ensemble: Ensemble, votes: Sequence[Vote]) -> Expected:
    readings, loops = ensemble.readings.all, ensemble.network.loops
    errors = {each: float(sum(bag(spelling(run)).total() for run in loops[each.name])) for each in readings}
    fused_errors, words = 0.0, 0.0
    for vote in votes:
        chances = vote.probabilities
        size = sum(chance * each.words.total() for each, chance in chances.items()) / max(1e-9, 1 - vote.none_right)
        texts = {each: spelling(vote.slot.get(each.name, ())) for each in readings}
        losses = {text: _expected_loss(vote, text, size) for text in {vote.winner.text, *texts.values()}}
        for reading, text in texts.items():
            errors[reading] += losses[text]
        fused_errors += losses[vote.winner.text]
        words += size
    rates = {each: min(1.0, count / max(1.0, each.words.total() + words)) for each, count in errors.items()}
    return Expected(rates, min(1.0, fused_errors / max(1.0, 2 * words)), words)


def _expected_loss(vote: Vote, text: str, size: float) -> float:
    words = essence_of(text)[0]
    losses = (
        chance * bag_distance(words, each.words) for each, chance in vote.probabilities.items() if words != each.words
    )
    return sum(losses) + vote.none_right * (words.total() + size)


def error_range(error: float, below: float, above: float) -> tuple[float, float]:
    root = math.sqrt(error)
    return min(error, max(0.0, root + below) ** 2), min(1.0, max(root, root + above) ** 2)
