"""The readings of one page, aligned, with the candidates that the voters among them offer in each slot."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from ocr_eval_mcp.fusion.alignment import ConfusionNetwork, Slot
from ocr_eval_mcp.fusion.readings import Reading, Readings
from ocr_eval_mcp.fusion.tokens import Token, spelling
from ocr_eval_mcp.fusion.weights import Features, score
from ocr_eval_mcp.imaging.ink import Writing
from ocr_eval_mcp.text.words import CURRENCY_SIGNS, bag, plain

# In expected word error. A text has no vote past twice the best reading's and this, nor a witness past that and more.
WEAK_TEXT, WEAK_WITNESS = 0.1, 0.4
# The fused page has a witness's lines, unless that is expected to be this much worse than the best text.
POOR_BACKBONE = 0.15
# A text with this much more of stray letters than a witness has no vote.
NOISE = 0.5
# Unread ink that a blank page may have.
STRAY_LETTERS = 14
_NUMBER_MARKS = re.compile(rf"(?<=\d)[.,](?=\d)|(?<!\w)-(?=[{CURRENCY_SIGNS}]?\d)")


@dataclass(frozen=True, eq=False)
class Candidate:
    """What one or more voters have in a slot, the most trusted first. It has no words where they have nothing."""

    words: Counter[str]
    text: str
    voters: list[Reading]


class Ensemble:
    def __init__(
        self, readings: Readings, prior_weights: Features, unread: Sequence[Writing], checked: Collection[str] = ()
    ) -> None:
        self.readings, self.lexicon = readings, readings.lexicon
        # The ink that the local engines made no words of.
        self.unread = unread
        self.unread_letters = sum(each.letters for each in unread)
        self.priors = {each: min(1.0, score(prior_weights, readings.prior_features(each))) for each in readings.all}
        ours = [each for each in readings.all if each.name not in checked]
        self.is_blank = bool(ours) and not any(each.tokens for each in ours) and self.unread_letters < STRAY_LETTERS
        self.voters = self._voters(ours if self.is_blank else readings.all)
        self.witnesses = [each for each in self.voters if each in readings.witnesses]
        self.witnesses.sort(key=lambda each: not each.has_lattice)
        # Those whose differences are disputes.
        self.heard = [each for each in readings.all if each in self.voters or each.name in checked]
        self.backbone = self._backbone()
        self.network = ConfusionNetwork()
        for reading in dict.fromkeys([self.backbone, *self.witnesses, *self.voters, *readings.all]):
            # An engine's only reading is all that is known of the page, however it repeats itself.
            may_loop = reading.name in checked or (not reading.is_witness and len(readings.all) > 1)
            self.network.add(reading.name, reading.tokens, may_loop)
        self.slots = list(self.network.slots({reading.name for reading in self.heard}))
        self.candidates = [self._candidates(slot) for slot in self.slots]

    @property
    def has_texts(self) -> bool:
        """Whether a reading without confidences votes."""
        return not all(voter.is_witness for voter in self.voters)

    @cached_property
    def slot_of(self) -> dict[Token, int]:
        return {token: at for at, slot in enumerate(self.slots) for run in slot.values() for token in run}

    def _voters(self, everyone: list[Reading]) -> list[Reading]:
        """The best of each family that can read the page, best first."""
        everyone = [each for each in everyone if not self._is_noise(each)]
        able = [each for each in everyone if each.tokens and not each.page.unread_script] or everyone
        families: dict[str, Reading] = {}
        for reading in sorted(able, key=lambda each: 0 if each.has_lattice else 1 + self.priors[each]):
            families.setdefault(reading.family, reading)
        ranked = sorted(families.values(), key=self.priors.__getitem__)
        limit = 2 * self.priors[ranked[0]]
        return [
            each for each in ranked if self.priors[each] <= limit + (WEAK_WITNESS if each.is_witness else WEAK_TEXT)
        ]

    def _is_noise(self, reading: Reading) -> bool:
        """A text of stray letters, where a witness has real words. On a page of initials, all have stray letters."""
        witnesses = [each for each in self.readings.all if each.is_witness and each.tokens]
        return not reading.is_witness and any(reading.scraps > each.scraps + NOISE for each in witnesses)

    def _backbone(self) -> Reading:
        best = self.voters[0]
        return next((each for each in self.witnesses if self.priors[each] <= self.priors[best] + POOR_BACKBONE), best)

    def _candidates(self, slot: Slot) -> list[Candidate]:
        found: dict[tuple[str, ...], Candidate] = {}
        for voter in self.voters:
            text = spelling(slot.get(voter.name, ()))
            words, essence = essence_of(text)
            found.setdefault(essence, Candidate(words, text, [])).voters.append(voter)
        return list(found.values())


@lru_cache(maxsize=8192)
def essence_of(text: str) -> tuple[Counter[str], tuple[str, ...]]:
    """Its words, and what a difference must touch to be a dispute: those, and the signs and marks of numbers."""
    words = bag(text)
    return words, (*words.elements(), *_NUMBER_MARKS.findall(plain(text)))
