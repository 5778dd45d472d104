"""Choosing, stretch by stretch, among what the engines read."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import mean

from ocr_eval_mcp.fusion.alignment import Pairing, Row, Words, pair, segments
from ocr_eval_mcp.fusion.weights import Features, Weights, chance, logit, score
from ocr_eval_mcp.model import Box, Dispute, Line, Page, Word, enclosing, join_words, mean_confidence
from ocr_eval_mcp.recognition import ctc
from ocr_eval_mcp.text.languages import is_unspaced
from ocr_eval_mcp.text.lexicon import Lexicon
from ocr_eval_mcp.text.plausibility import plausibility
from ocr_eval_mcp.text.words import bag, bag_distance, has_digit, plain

# An engine has no vote if it strays from the anchor this much more than the closest other engine does.
WEAK_RATIO, WEAK_MARGIN = 2.0, 0.05
# Nor does one without confidences if it differs from the anchor in this share of words.
WEAK_UNRATED = 0.2
# In nats, for each further family that reads the same. Two families cannot show this, so it is not fitted.
SECOND_VOTE = 4.0
# Against a rival on Chinese and Japanese pages, where the anchor's recogniser is far ahead and examples are few.
CJK_HANDICAP = 6.0
# Against a rival that is no better a word: on codes and numbers, a close call goes wrong more often than right.
HESITATION = 1.2
SURE_TO_ADD, SURE_TO_KEEP = 0.8, 0.6
LONGEST_SPECK = 6
LEAST_SUPPORT = -12.0


@dataclass(frozen=True)
class Candidate:
    words: Words
    engines: tuple[str, ...]
    features: Features
    # In nats: what counts for it beside the fitted features.
    bonus: float

    @property
    def text(self) -> str:
        return join_words(self.words)


@dataclass(frozen=True)
class Stretch:
    """One place on the page: every engine's words, and the voters' distinct readings with the anchor's first."""

    readings: dict[str, Words]
    candidates: tuple[Candidate, ...]
    line_length: int
    line_doubt: float

    @property
    def box(self) -> Box | None:
        """The anchor's, if it has one."""
        return next(filter(None, (enclosing(word.box for word in each.words) for each in self.candidates)), None)


class Panel:
    """The engines that read one page, and how far each is listened to."""

    def __init__(self, pages: Sequence[Page], families: dict[str, str]) -> None:
        able = [page for page in pages if not page.unread_script] or list(pages)
        self.lexicon = Lexicon([code for code in able[0].lang.split("+") if code] or ["en"])
        self.bags = {page.engine: bag(page.text) for page in pages}
        self.anchor = max(able, key=self._standing)
        self._has_scores = any(word.lattice for word in self.anchor.words)
        rivals = [page for page in able if families[page.engine] != families[self.anchor.engine]]
        self.strays = {page.engine: self._stray(page) for page in rivals}
        closest = min(self.strays.values(), default=0.0)
        voices: dict[str, str] = {}
        for page in sorted(rivals, key=lambda page: self.strays[page.engine]):
            is_rated = any(word.confidence is not None for word in page.words)
            limit = min(WEAK_RATIO * closest + WEAK_MARGIN, 1 if is_rated else WEAK_UNRATED)
            if self.strays[page.engine] <= limit:
                voices.setdefault(families[page.engine], page.engine)
        self.voters = [self.anchor.engine, *voices.values()]
        self.pairing: Pairing = pair(self.anchor, [page for page in pages if page is not self.anchor])

    def _standing(self, page: Page) -> tuple[bool, float]:
        """A recogniser's own scores are the best evidence; after that, the most real words, with boxes if close."""
        real = sum(count for word, count in self.bags[page.engine].items() if plausibility(word, self.lexicon) > 1)
        return any(word.lattice for word in page.words), real * (1.2 if any(word.box for word in page.words) else 1)

    def _stray(self, page: Page) -> float:
        ours, theirs = self.bags[self.anchor.engine], self.bags[page.engine]
        return bag_distance(ours, theirs) / max(1, ours.total() + theirs.total())

    def stretches(self, row: Row) -> Iterator[Stretch]:
        length = max(len(row.readings.get(engine, ())) for engine in self.voters)
        doubt = (
            mean(
                1 - self.confidence(engine, row.readings[engine]) for engine in self.voters if row.readings.get(engine)
            )
            if length
            else 0.0
        )
        for readings in segments(row, self.anchor.engine, self.voters):
            alike: dict[str, list[str]] = {}
            for engine in self.voters:
                if engine in readings and self._may_differ(engine, readings):
                    alike.setdefault(_essence(join_words(readings[engine])), []).append(engine)
            candidates = (self._candidate(readings, engines, len(alike) > 1) for engines in alike.values())
            if any(readings[engines[0]] for engines in alike.values()):
                yield Stretch(readings, tuple(candidates), length, doubt)

    def _candidate(self, readings: dict[str, Words], engines: list[str], is_disputed: bool) -> Candidate:
        words, bonus = readings[engines[0]], SECOND_VOTE * (len(engines) - 1)
        if self._has_scores and engines[0] != self.anchor.engine:
            text, own = join_words(words), join_words(readings[self.anchor.engine])
            is_better_word = plausibility(text, self.lexicon) > plausibility(own, self.lexicon) + 1 or _accents(
                text
            ) > _accents(own)
            bonus -= CJK_HANDICAP * self.anchor.lang.startswith(("zh", "ja"))
            bonus -= HESITATION * (bool(text and own) and not is_better_word)
        return Candidate(words, tuple(engines), self._features(readings, engines) if is_disputed else {}, bonus)

    def _may_differ(self, engine: str, readings: dict[str, Words]) -> bool:
        """One engine's silence does not strike out a word that the anchor is sure of, nor does its guess add one."""
        ours, theirs = readings[self.anchor.engine], readings[engine]
        size = len(join_words(ours))
        if engine == self.anchor.engine:
            return True
        if ours and theirs:
            # A reading of quite another length belongs partly to the words beside it.
            return abs(len(join_words(theirs)) - size) <= max(3, size // 3)
        if not ours:
            return not theirs or self.confidence(engine, theirs) >= SURE_TO_ADD
        return size < 2 or (size <= LONGEST_SPECK and self.confidence(self.anchor.engine, ours) < SURE_TO_KEEP)

    def confidence(self, engine: str, words: Words) -> float:
        """An engine without confidences is as sure as it agrees with the anchor."""
        known = mean_confidence(words)
        return 0.95 - 2 * self.strays.get(engine, 0.0) if known is None else known

    def _features(self, readings: dict[str, Words], engines: list[str]) -> Features:
        words, own = readings[engines[0]], readings[self.anchor.engine]
        text = join_words(words)
        parts = bag(text)
        if not parts:
            return {"nothing": 1.0}
        features = {
            "plausible": plausibility(text, self.lexicon) / 3,
            "listed": sum(len(part) > 3 and self.lexicon.zipf(part) > 0 for part in parts) / len(parts),
            "short": float(max(map(len, parts)) < 3),
        }
        if engines[0] == self.anchor.engine:
            return features | {"anchor_sure": logit(self.confidence(engines[0], words))}
        sure = max(self.confidence(engine, readings[engine]) for engine in engines)
        features |= {"rival": 1.0, "rival_sure": logit(sure), "rival_strays": self.strays[engines[0]]}
        features["rival_accent"] = float(_accents(text) > _accents(join_words(own)))
        frames = ctc.FRAME_BREAK.join(word.lattice for word in own if word.lattice)
        if frames:
            lead = " " * (" " in frames.partition(ctc.FRAME_BREAK)[0][:1])
            theirs, ours = (ctc.log_likelihood(frames, lead + reading) for reading in (text, join_words(own)))
            features["support"] = max(LEAST_SUPPORT, theirs - ours) / 6
        elif self._has_scores:
            features["unsupported"] = 1.0
        return features


def _accents(text: str) -> int:
    return sum(char.isalpha() and not char.isascii() for char in text)


def _essence(text: str) -> str:
    """What a difference must touch to be a dispute: words, and the marks inside numbers."""
    text = plain(text)
    return text.strip(".,:;'\"()*_") if has_digit(text) else " ".join(bag(text).elements())


def odds(stretch: Stretch, weights: Weights) -> list[float]:
    scores = [score(weights["choice"], each.features) + each.bonus for each in stretch.candidates]
    raised = [math.exp(value - max(scores)) for value in scores]
    return [value / sum(raised) for value in raised]


def risk_features(panel: Panel, stretch: Stretch, chosen: Candidate, share: float) -> Features:
    """What tells that the chosen reading is wrong."""
    disputed = len(stretch.candidates) > 1
    sure = {
        engine: logit(panel.confidence(engine, stretch.readings[engine])) for engine in chosen.engines if chosen.words
    }
    return {
        "base": 1.0,
        "disputed": float(disputed),
        "close_call": 1 - share,
        "unconfirmed": float(len(chosen.engines) == 1),
        "anchor_sure": sure.pop(panel.anchor.engine, 0.0),
        "rival_sure": max(sure.values(), default=0.0),
        "plausible": plausibility(chosen.text, panel.lexicon) / 3,
        "number": float(has_digit(chosen.text)),
        "short": float(len(chosen.text) < 3 and chosen.text.isascii()),
        "short_line": 1 / stretch.line_length,
        "line_doubt": math.sqrt(max(0.0, stretch.line_doubt)),
        "unspaced": float(is_unspaced(chosen.text)),
        "capitals": float(chosen.text.isupper()),
        "parts": min(3, bag(chosen.text).total()) - 1.0,
        "page_strays": math.sqrt(min(0.3, *panel.strays.values(), 1)) if panel.strays else 0.3,
    }


def decide(panel: Panel, stretch: Stretch, weights: Weights) -> tuple[Candidate, Features]:
    share, chosen = max(zip(odds(stretch, weights), stretch.candidates, strict=True), key=lambda both: both[0])
    return chosen, risk_features(panel, stretch, chosen, share)


def fuse(panel: Panel, weights: Weights) -> Page:
    lines, disputes = [], []
    for row in panel.pairing.rows:
        words: list[Word] = []
        for stretch in panel.stretches(row):
            chosen, features = decide(panel, stretch, weights)
            risk = chance(weights["risk"], features)
            words += _chosen_words(stretch, chosen, risk, words)
            readings = {engine: join_words(reading) for engine, reading in stretch.readings.items()}
            # Also where a voter's reading was too far off to be a candidate.
            if len({_essence(readings[engine]) for engine in panel.voters if engine in readings}) > 1:
                disputes.append(Dispute(stretch.box, chosen.text, readings, risk))
        if words:
            lines.append(Line(tuple(words), row.starts_paragraph))
    return replace(
        panel.anchor,
        engine="consensus",
        family="consensus",
        engines_used=tuple(panel.voters),
        lines=tuple(lines),
        disputes=tuple(disputes),
    )


def _chosen_words(stretch: Stretch, chosen: Candidate, risk: float, before: list[Word]) -> Iterator[Word]:
    others = tuple(each.text for each in stretch.candidates if each is not chosen and each.text)
    area = stretch.box or (before[-1].box if before else None)
    own = stretch.candidates[0].words
    for at, word in enumerate(chosen.words):
        joined = own[0].joined if own and not at else word.joined
        alternatives = tuple(dict.fromkeys((*others, *word.alternatives)))[:3]
        yield Word(word.text, word.box if word.box and len(chosen.words) > 1 else area, 1 - risk, joined, alternatives)
