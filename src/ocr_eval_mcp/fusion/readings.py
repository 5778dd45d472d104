"""Each reading of a page, and a first guess at its error from its words alone, before anything is aligned."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from statistics import mean

from ocr_eval_mcp.fusion.tokens import Token, confidence_of, spelling, tokenise
from ocr_eval_mcp.fusion.weights import Features
from ocr_eval_mcp.model import Page, mean_confidence
from ocr_eval_mcp.text.lexicon import Lexicon, rank_languages
from ocr_eval_mcp.text.plausibility import plausibility
from ocr_eval_mcp.text.words import bag, bag_distance, bag_error

MOST_LANGUAGES = 3
SURE, FAIRLY_SURE = 0.93, 0.8
# Shorter words are listed by chance too often.
LEAST_LETTERS = 4
# A spot check of this many words counts half.
FEW_WORDS = 15
# The share of sure words on a page that the local engines read without trouble.
LEGIBLE_SHARE = 0.7
# With this many texts, how far one is from the others says more than how far it is from the local engines.
MANY_TEXTS = 3
# The share of words of one or two letters that real text stays under.
SHORT_WORDS = 0.4


@dataclass(frozen=True, eq=False)
class Reading:
    page: Page
    # Readings of one family make the same mistakes, so they share one vote.
    family: str
    tokens: list[Token]
    words: Counter[str]
    confidence: float | None
    has_lattice: bool

    @classmethod
    def of(cls, page: Page, frame: Page) -> Reading:
        has_lattice = any(word.lattice for word in page.words)
        tokens = tokenise(page, frame.to_shown)
        return cls(page, page.family or page.engine, tokens, bag(page.text), mean_confidence(page.words), has_lattice)

    @property
    def name(self) -> str:
        return self.page.engine

    def words_surer_than(self, confidence: float) -> Counter[str]:
        return bag(" ".join(spelling([each]) for each in self.tokens if (confidence_of([each]) or 0) > confidence))

    @cached_property
    def scraps(self) -> float:
        """From 0 to 1: how much of it is stray letters, which is what an engine makes of print that it cannot read."""
        lettered = [word for word in self.words.elements() if not word.isdigit()]
        short = sum(len(word) < 3 and word.isascii() for word in lettered) / max(10, len(lettered))
        return min(1.0, 3 * max(0.0, short - SHORT_WORDS))

    @property
    def is_witness(self) -> bool:
        """It reads letters where they stand and says how sure it is. Any other reading is just a text."""
        return self.confidence is not None


class Readings:
    def __init__(self, pages: Sequence[Page]) -> None:
        # The page on which every box is given.
        self.frame = next((page for page in pages if any(word.box for word in page.words)), pages[0])
        self.all = [Reading.of(page, self.frame) for page in pages]
        self.lexicon = Lexicon(self._languages())
        self.distances: dict[tuple[Reading, Reading], float] = {}
        for a, b in combinations(self.all, 2):
            distance = bag_error(bag_distance(a.words, b.words), a.words.total() + b.words.total())
            self.distances[a, b] = self.distances[b, a] = distance
        self.witnesses = [each for each in self.all if each.is_witness and not each.page.unread_script]
        self.has_witness = any(each.is_witness for each in self.all)
        self._listed = self._listed_words()
        most = max((each.words.total() for each in self.witnesses), default=0)
        # From 0 to 1: how well the local engines can read this page.
        self.legibility = min(1.0, self._sure_words().total() / max(1, most) / LEGIBLE_SHARE)

    def _languages(self) -> list[str]:
        """Where the local engines cannot read the script, only the other texts tell the language."""
        votes: Counter[str] = Counter()
        for page in (reading.page for reading in self.all):
            votes.update(page.lang.split("+") if page.lang else list(rank_languages(page.text[:4000]))[:1])
        return [code for code, _ in votes.most_common(MOST_LANGUAGES)] or ["en"]

    def _sure_words(self) -> Counter[str]:
        """Those that a witness is sure of, and that are plausible or that another family reads too."""
        sure: Counter[str] = Counter()
        for witness in self.witnesses:
            own = witness.words_surer_than(SURE)
            sure |= Counter({word: count for word, count in own.items() if plausibility(word, self.lexicon) > 1})
            for other in self.witnesses:
                if other.family != witness.family:
                    sure |= own & other.words
        return sure

    def _listed_words(self) -> Counter[str]:
        """A witness hardly misreads its way to a long, listed word. So these spot-check a text even on a poor page."""
        found: Counter[str] = Counter()
        for witness in self.witnesses:
            found |= witness.words_surer_than(FAIRLY_SURE)
        return Counter({word: n for word, n in found.items() if len(word) >= LEAST_LETTERS and self.lexicon.zipf(word)})

    def prior_features(self, reading: Reading) -> Features:
        if reading.is_witness and reading.page.unread_script:
            return {"unread_script": 1.0}
        size = max(1, reading.words.total())
        odd = sum(count for word, count in reading.words.items() if plausibility(word, self.lexicon) <= 0) / size
        others = sorted(self.distances[reading, other] for other in self.all if other.family != reading.family)
        remoteness = mean(others[: (len(others) + 1) // 2]) if others else 0.0
        if not self.has_witness:
            return {"odd_words_unwitnessed": odd, "scraps": reading.scraps, "remote_among_many": remoteness}
        missed = (self._listed - reading.words).total() / (self._listed.total() + FEW_WORDS)
        checks = {"missed_if_legible": missed * self.legibility, "missed_if_not": missed * (1 - self.legibility)}
        features = {} if reading.is_witness else checks
        if sum(not each.is_witness for each in self.all) >= MANY_TEXTS:
            features["remote_among_many"] = remoteness
        elif reading.is_witness:
            features["remote_witness"] = remoteness
        else:
            features["remote_text"] = remoteness * self.legibility
        if reading.confidence is None:
            return features | {"odd_words": odd, "scraps": reading.scraps, "unchecked": 1 - self.legibility}
        return features | {"lattice_doubt" if reading.has_lattice else "doubt": 1 - reading.confidence}
