"""Matching one reading's tokens with the slots that others have filled, whatever order each has its lines in."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Indel, Levenshtein

# A run of equal words with this many letters is no coincidence.
RUN_LETTERS = 12
# Of the slots that hold a word, only this many near its expected place are tried, which keeps matching linear.
NEAREST = 6
# Similarities: for a word beside a match, for one anywhere on the page, and for words that are only spaced otherwise.
BESIDE, ANYWHERE, RESPACED = 0.5, 0.75, 1.0
MOST_COMPARISONS = 4_000_000
# Slots and tokens in one match; engines split and join words.
SHAPES = ((1, 1), (1, 2), (2, 1), (1, 3), (3, 1), (2, 2), (1, 4), (4, 1))
SHORT_GAP = 3


class Match(NamedTuple):
    slots: range
    tokens: range


def match_tokens(slots: Sequence[Collection[str]], tokens: Sequence[str], solid: Sequence[int] = ()) -> list[Match]:
    """In the order of the tokens. Each slot is given as its keys, the most trusted first. Surer steps come first.

    The `solid` slots are tried before all, so that what one reading has added neither breaks a run nor attracts one.
    """
    matcher = _Matcher(slots, tokens)
    if 0 < len(solid) < len(slots):
        first = _Matcher([slots[at] for at in solid], tokens)
        first.match_runs()
        for match in first.matches:
            matcher.take(range(solid[match.slots.start], solid[match.slots.start] + 1), match.tokens)
    matcher.match_runs()
    matcher.grow(RESPACED)
    matcher.fill_gaps(BESIDE)
    matcher.match_equal_words()
    matcher.grow(BESIDE)
    matcher.match_similar_words()
    matcher.fill_gaps(0.0)
    return sorted(matcher.matches, key=lambda match: match.tokens.start)


class _Matcher:
    def __init__(self, slots: Sequence[Collection[str]], tokens: Sequence[str]) -> None:
        self.slots, self.tokens = slots, tokens
        self.main_keys = [next(iter(keys)) for keys in slots]
        self.matches: list[Match] = []
        self.slot_taken = [False] * len(slots)
        self.match_of: list[Match | None] = [None] * len(tokens)

    def take(self, slots: range, tokens: range) -> Match:
        match = Match(slots, tokens)
        self.matches.append(match)
        for at in slots:
            self.slot_taken[at] = True
        for at in tokens:
            self.match_of[at] = match
        return match

    def _is_free(self, slot: int, token: int) -> bool:
        is_inside = 0 <= slot < len(self.slots) and 0 <= token < len(self.tokens)
        return is_inside and not self.slot_taken[slot] and self.match_of[token] is None

    def _is_equal(self, slot: int, token: int) -> bool:
        return self._is_free(slot, token) and self.tokens[token] in self.slots[slot]

    def _free_slots_by_key(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for at, keys in enumerate(self.slots):
            for key in () if self.slot_taken[at] else keys:
                places[key].append(at)
        return places

    def match_runs(self) -> None:
        """Greedy string tiling: the longest runs of equal words first."""
        places, runs = self._free_slots_by_key(), []
        reached: dict[int, int] = {}
        scale = len(self.slots) / max(1, len(self.tokens))
        for token, key in enumerate(self.tokens):
            for slot in () if self.match_of[token] else _nearest(places.get(key, []), token * scale):
                if reached.get(shift := slot - token, 0) <= token:
                    start, end = token, token + 1
                    while self._is_equal(start - 1 + shift, start - 1):
                        start -= 1
                    while self._is_equal(end + shift, end):
                        end += 1
                    reached[shift] = end
                    if end - start > 1:
                        runs.append((start - end, abs(slot - token * scale), start, end, shift))
        for _, _, start, end, shift in sorted(runs):
            for is_free, group in groupby(range(start, end), lambda at, shift=shift: self._is_free(at + shift, at)):  # type: ignore[misc]
                part = list(group)
                if is_free and len(part) > 1 and sum(len(self.tokens[at].encode()) for at in part) >= RUN_LETTERS:
                    for at in part:
                        self.take(range(at + shift, at + shift + 1), range(at, at + 1))

    def _similarity(self, slots: range, tokens: range) -> float:
        text = "".join(self.tokens[tokens.start : tokens.stop])
        keys = self.slots[slots.start] if len(slots) == 1 else ["".join(self.main_keys[slots.start : slots.stop])]
        return max(Levenshtein.normalized_similarity(text, key) for key in keys)

    def _step(self, slot: int, token: int, way: int, least: float) -> Match | None:
        """The most similar few words from here on, forward or backward, if they are similar enough."""
        best, best_score = None, 0.0
        for slot_count, token_count in SHAPES:
            last_slot, last_token = slot + way * (slot_count - 1), token + way * (token_count - 1)
            slots = range(min(slot, last_slot), max(slot, last_slot) + 1)
            tokens = range(min(token, last_token), max(token, last_token) + 1)
            if all(self._is_free(at, token) for at in slots) and all(self._is_free(slot, at) for at in tokens):
                similarity = self._similarity(slots, tokens)
                is_single = slot_count == token_count == 1
                if is_single and similarity == 1:
                    return self.take(slots, tokens)
                if not is_single and self._is_padded(slots, tokens, similarity, way):
                    continue
                if similarity >= least and similarity > best_score:
                    best, best_score = (slots, tokens), similarity
        return self.take(*best) if best else None

    def _is_padded(self, slots: range, tokens: range, similarity: float, way: int) -> bool:
        """Whether the words are as similar without the first of one side or both, which then do not belong."""
        rest = slice(1, None) if way > 0 else slice(-1)
        smaller = ((slots[rest], tokens), (slots, tokens[rest]), (slots[rest], tokens[rest]))
        return any(ours and theirs and self._similarity(ours, theirs) >= similarity for ours, theirs in smaller)

    def _grow_from(self, match: Match, least: float) -> None:
        for way in (1, -1):
            last: Match | None = match
            while last:
                slot, token = (side.stop if way > 0 else side.start - 1 for side in last)
                last = self._step(slot, token, way, least) if self._is_free(slot, token) else None

    def grow(self, least: float) -> None:
        for match in list(self.matches):
            self._grow_from(match, least)

    def _token_gaps(self) -> Iterator[tuple[range, int, int]]:
        """Each run of free tokens, with the slot after the match before it, and the slot of the match after it."""
        gaps = groupby(range(len(self.tokens)), lambda at: self.match_of[at] is None)
        for run in [list(group) for is_free, group in gaps if is_free]:
            before = self.match_of[run[0] - 1] if run[0] else None
            after = self.match_of[run[-1] + 1] if run[-1] + 1 < len(self.tokens) else None
            yield (
                range(run[0], run[-1] + 1),
                before.slots.stop if before else 0,
                after.slots.start if after else len(self.slots),
            )

    def fill_gaps(self, least: float) -> None:
        """Pairs the few words that two readings have between the same two matches."""
        for tokens, start, stop in self._token_gaps():
            slots = range(start, stop)
            if not slots or max(len(slots), len(tokens)) > SHORT_GAP or any(self.slot_taken[start:stop]):
                continue
            if least:
                if self._similarity(slots, tokens) >= least and (first := self._step(start, tokens.start, 1, least)):
                    self._grow_from(first, least)
            elif len(slots) == len(tokens):
                for at in range(len(slots)):
                    self.take(slots[at : at + 1], tokens[at : at + 1])
            else:
                self.take(slots, tokens)

    def _expected_slots(self) -> dict[int, tuple[int, int]]:
        """For each free token, where the matches before and after it would have it."""
        return {
            token: (start + token - tokens.start, stop - (tokens.stop - token))
            for tokens, start, stop in self._token_gaps()
            for token in tokens
        }

    def match_equal_words(self) -> None:
        """What is left of short lines and table cells: those with equal neighbours first, then the nearest."""
        places, pairs = self._free_slots_by_key(), []
        for token, expected in self._expected_slots().items():
            for slot in {slot for near in expected for slot in _nearest(places.get(self.tokens[token], []), near)}:
                neighbours = self._is_equal(slot - 1, token - 1) + self._is_equal(slot + 1, token + 1)
                distance = min(abs(slot - near) for near in expected)
                evidence = len(self.tokens[token].encode()) + 4 * neighbours - math.log2(1 + distance)
                pairs.append((-evidence, slot, token))
        self._take_best(pairs, RESPACED)

    def match_similar_words(self) -> None:
        expected = self._expected_slots()
        tokens = list(expected)
        slots = [at for at, is_taken in enumerate(self.slot_taken) if not is_taken]
        if not 0 < len(tokens) * len(slots) <= MOST_COMPARISONS:
            return
        keys = [self.tokens[at] for at in tokens], [self.main_keys[at] for at in slots]
        similarities = process.cdist(*keys, scorer=Indel.normalized_similarity, score_cutoff=BESIDE + 0.1)
        pairs = []
        for row, token in enumerate(tokens):
            for column in np.flatnonzero(similarities[row])[: 10 * NEAREST].tolist():
                similarity, distance = similarities[row, column], min(abs(slots[column] - at) for at in expected[token])
                if distance <= SHORT_GAP or (similarity >= ANYWHERE and len(self.tokens[token]) > 3):
                    evidence = len(self.tokens[token]) * (2 * similarity - 1) - math.log2(1 + distance)
                    pairs.append((-evidence, slots[column], token))
        self._take_best(pairs, BESIDE)

    def _take_best(self, pairs: list[tuple[float, int, int]], least: float) -> None:
        for _, slot, token in sorted(pairs):
            if self._is_free(slot, token) and (match := self._step(slot, token, 1, least)):
                self._grow_from(match, least)


def _nearest(places: list[int], expected: float) -> list[int]:
    if len(places) <= NEAREST:
        return places
    first = min(max(0, bisect_left(places, expected) - NEAREST // 2), len(places) - NEAREST)
    return places[first : first + NEAREST]
