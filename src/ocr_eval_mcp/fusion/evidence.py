"""What speaks for each candidate: who read it, the recogniser's scores, the word lists, and the ink."""

import math
from collections.abc import Iterator
from itertools import accumulate, groupby

from ocr_eval_mcp.fusion.alignment import Slot
from ocr_eval_mcp.fusion.ensemble import Candidate, Ensemble
from ocr_eval_mcp.fusion.readings import LEAST_LETTERS, Reading
from ocr_eval_mcp.fusion.surroundings import surroundings
from ocr_eval_mcp.fusion.tokens import confidence_of, key_of, one_line, words_of
from ocr_eval_mcp.fusion.weights import Features, logit
from ocr_eval_mcp.geometry import Box, enclosing
from ocr_eval_mcp.imaging.ink import room_between
from ocr_eval_mcp.recognition.verification import lattice_support
from ocr_eval_mcp.text.languages import is_unspaced
from ocr_eval_mcp.text.old_russian import OldSpelling
from ocr_eval_mcp.text.plausibility import plausibility
from ocr_eval_mcp.text.words import LINE_END_HYPHEN, has_digit

# Slots on each side that tell how well a reading does in this part of the page.
WINDOW = 4


def trust(error: float) -> float:
    """The weight of a reading's vote, from 0 to about 1.5: the log odds that a word of it is right."""
    held = min(0.6, max(0.005, error))
    return (math.log((1 - held) / held) + 0.5) / 4


class Evidence:
    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble
        self._trust = {voter: trust(ensemble.priors[voter]) for voter in ensemble.voters}
        self._scored = next((each for each in ensemble.witnesses if each.has_lattice), None)
        self._agreements = {voter: [0, *accumulate(self._agrees(voter))] for voter in ensemble.voters}
        self._spelling = OldSpelling([word for each in ensemble.witnesses for word in each.words.elements()])
        self._surroundings = surroundings(ensemble)
        self._unseen = dict(self._unseen_passages()) if ensemble.witnesses else {}

    def _agrees(self, voter: Reading) -> Iterator[bool]:
        for candidates in self._ensemble.candidates:
            yield len(candidates) == 1 or any(voter in each.voters and len(each.voters) > 1 for each in candidates)

    def _unseen_passages(self) -> Iterator[tuple[int, Features]]:
        """For the slots where no witness has a word: whether the page has ink that could be the passage."""
        ensemble = self._ensemble
        slots = range(len(ensemble.slots))
        runs = groupby(slots, lambda at: any(each.name in ensemble.slots[at] for each in ensemble.witnesses))
        for is_seen, group in runs:
            passage = list(group)
            letters = sum(max(len(each.text) for each in ensemble.candidates[at]) for at in passage)
            if letters and not is_seen:
                no_ink = ensemble.readings.legibility * max(0.0, 1 - ensemble.unread_letters / letters)
                length = math.log(min(len(passage), 20)) / 3
                room = room_between(self._box_at(passage[0] - 1), self._box_at(passage[-1] + 1), ensemble.unread)
                features = {
                    "fills_ink": min(1.0, room / letters) * ensemble.readings.legibility,
                    "unseen": 1.0,
                    "no_ink": no_ink,
                    "passage_in_ink": length * (1 - no_ink),
                    "passage_no_ink": length * no_ink,
                }
                yield from ((at, features) for at in passage)

    def _box_at(self, at: int) -> Box | None:
        slot = self._ensemble.slots[at] if 0 <= at < len(self._ensemble.slots) else {}
        return enclosing(token.box for each in self._ensemble.witnesses for token in slot.get(each.name, ()))

    def features(self, at: int, candidate: Candidate) -> Features:
        slot, rivals = (
            self._ensemble.slots[at],
            [each for each in self._ensemble.candidates[at] if each is not candidate],
        )
        features = self._votes(candidate)
        if not candidate.words:
            return {"nothing": 1.0} | features | {f"nothing_by_{name}": value for name, value in features.items()}
        features |= self._form(candidate) | self._confidences(slot, candidate) | self._surroundings[at]
        if unseen := self._unseen.get(at):
            features |= unseen | {"unseen_by_text": features.get("text_trust", 0.0) * (1 - unseen["no_ink"])}
        if rivals:
            features |= self._against(slot, candidate, rivals)
        if texts := [voter for voter in candidate.voters if not voter.is_witness]:
            features["text_on_legible_page"] = self._ensemble.readings.legibility
            features["text_agrees_nearby"] = max(self._agreement_around(at, voter) for voter in texts)
            if len(texts) == len(candidate.voters):
                features |= self._unwitnessed(candidate, rivals)
        return features

    def _votes(self, candidate: Candidate) -> Features:
        features: Features = {}
        for voter in candidate.voters:
            kind = "lattice_trust" if voter.has_lattice else "rated_trust" if voter.is_witness else "text_trust"
            kind = "more_texts" if kind == "text_trust" and kind in features else kind
            features[kind] = features.get(kind, 0.0) + self._trust[voter]
        if "more_texts" in features:
            # Vision models share many of their mistakes, so each further one counts for less.
            features["more_texts"] = math.log1p(features["more_texts"])
        return features

    def _form(self, candidate: Candidate) -> Features:
        lexicon, words, text = self._ensemble.lexicon, list(candidate.words), candidate.text
        backbone = self._ensemble.backbone
        elsewhere = min(backbone.words[word] - (backbone in candidate.voters) for word in words)
        return {
            "recurs": float(len(text) > 2 and elsewhere > 0),
            "times_on_page": math.log1p(max(0, elsewhere)) / 2,
            "unlisted_lower_case": float(text.islower() and not has_digit(text) and not any(map(lexicon.zipf, words))),
            "plausible": plausibility(" ".join(words) if "\n" in text else text, lexicon) / 3,
            "listed": self._listed_share(candidate),
            "modernised": 2.0 * any(map(self._spelling.forbids, words)),
            "short": float(max(map(len, words)) < 3 and not is_unspaced(text)),
            "number": float(has_digit(text)),
            "capitals": float(text.isupper()),
            "parts": min(3, candidate.words.total()) - 1.0,
        }

    def _listed_share(self, candidate: Candidate) -> float:
        zipf = self._ensemble.lexicon.zipf
        return sum(len(word) >= LEAST_LETTERS and zipf(word) > 0 for word in candidate.words) / len(candidate.words)

    def _unwitnessed(self, candidate: Candidate, rivals: list[Candidate]) -> Features:
        """A word that only texts have. The longer it is, the likelier that a letter of it is made up."""
        seen = [each for each in rivals if each.words and any(voter.is_witness for voter in each.voters)]
        return {
            "unwitnessed_length": math.log(len(candidate.text)) / 2,
            "contradicts": float(bool(seen)),
            "contradicts_listed": max(map(self._listed_share, seen), default=0.0),
        }

    def _confidences(self, slot: Slot, candidate: Candidate) -> Features:
        features: Features = {}
        for voter in candidate.voters:
            confidence = confidence_of(slot[voter.name])
            kind = "text" if confidence is None else "lattice" if voter.has_lattice else "rated"
            features[kind] = 1.0
            if confidence is not None:
                features[f"{kind}_sure"] = max(logit(confidence), features.get(f"{kind}_sure", -1.0))
                if voter.has_lattice:
                    features["letters_sure"] = logit(
                        min(word.letters_confidence or 0 for word in words_of(slot[voter.name]))
                    )
                features["short_line"] = 1 / slot[voter.name][0].line_length
        if "lattice" in features:
            features["confirmed"] = features.get("rated", 0.0)
            features["lattice_on_cjk"] = float(is_unspaced(candidate.text))
        return features

    def _against(self, slot: Slot, candidate: Candidate, rivals: list[Candidate]) -> Features:
        text = candidate.text
        twins = [each.text for each in rivals if key_of(each.text) == key_of(text)]
        age = self._spelling.age
        features = {
            "accents": float(any(_accents(text) > _accents(twin) for twin in twins)),
            "old_spelling": float(all(age(text) > age(each.text) for each in rivals)),
            "hyphenated": float(bool(twins) and LINE_END_HYPHEN.search(text) is not None),
        }
        if self._scored and self._scored not in candidate.voters:
            run = slot.get(self._scored.name, ())
            support = lattice_support(words_of(run), text)
            if support is None:
                features["unsupported"] = 1.0
            else:
                features["support"] = support / 6
                features["other_case"] = float(text.lower().split() == one_line(run).lower().split())
        return features

    def _agreement_around(self, at: int, voter: Reading) -> float:
        sums = self._agreements[voter]
        first, last = max(0, at - WINDOW), min(len(sums) - 1, at + WINDOW + 1)
        return (sums[last] - sums[first] - (sums[at + 1] - sums[at])) / max(1, last - first - 1)


def _accents(text: str) -> int:
    return sum("\xc0" <= char < "\u0250" for char in text)
