"""The examples to fit on: sets of readings of a labelled page, and which candidate of each slot is right."""

import random
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from benchmarks.corpus import Sample
from ocr_eval_mcp.fusion.ensemble import Ensemble
from ocr_eval_mcp.fusion.matching import match_tokens
from ocr_eval_mcp.fusion.readings import Readings
from ocr_eval_mcp.fusion.tokens import spelling, tokenise
from ocr_eval_mcp.fusion.voting import ballots, model_of
from ocr_eval_mcp.model import Page, lines_of
from ocr_eval_mcp.text.words import bag_distance

LOCAL = ("rapidocr", "tesseract")
# How much each setting counts in a fit. There are many cases of one system, and few of all together.
WEIGHTS = {
    "pair": 4,
    "alone": 1,
    "weak third": 0.5,
    "one system": 1,
    "few systems": 1,
    "all systems": 2,
    "no tesseract": 0.5,
    "texts only": 1,
}


@dataclass(eq=False)
class Case:
    sample: Sample
    setting: str
    pages: list[Page]
    unread: list

    @cached_property
    def readings(self):
        return Readings(self.pages)

    @cached_property
    def errors(self):
        return {page.engine: self.sample.word_error(page.text) for page in self.pages}

    @property
    def systems(self):
        return [page.engine for page in self.pages if page.engine in self.sample.readings]


def cases_of(sample, local, texts, unread):
    """`local` and `texts` are the pages of our engines, Ocrad among them, and of other systems."""
    pair, chance = [local[name] for name in LOCAL], random.Random(sample.image.name)
    settings = [("pair", pair), ("alone", pair[:1]), ("alone", pair[1:])]
    if "ocrad" in local:
        settings += [("weak third", [*pair, local["ocrad"]]), ("alone", [local["ocrad"]])]
    if texts:
        settings += [("one system", [*pair, text]) for text in texts]
        settings += [("few systems", [*pair, *chance.sample(texts, min(count, len(texts)))]) for count in (2, 3)]
        settings += [("all systems", [*pair, *texts]), ("no tesseract", [pair[0], chance.choice(texts)])]
        settings += [("texts only", chance.sample(texts, min(count, len(texts)))) for count in (1, 2, 4)]
    return [Case(sample, setting, pages, unread) for setting, pages in settings]


class Labelled:
    """A case as it is aligned under some prior weights."""

    def __init__(self, case, prior_weights):
        self.case = case
        self.ensemble = Ensemble(case.readings, prior_weights, case.unread)
        self.model, self.ballots = model_of(self.ensemble), ballots(self.ensemble)
        # Pages with many disputes, and those that nothing can read, would otherwise decide everything.
        self.weight = WEIGHTS[case.setting] / (10 + sum(len(each.candidates) > 1 for each in self.ballots)) ** 0.7
        if min(case.errors.values()) > 0.4:
            self.weight /= 5

    def _aligned_truth(self):
        sample = self.case.sample
        tokens = tokenise(Page("truth", 1, 1, lines_of(sample.truth)), self.case.readings.frame.to_shown)
        keys = [
            dict.fromkeys("".join(token.key for token in run) for run in ballot.slot.values()) or {"": None}
            for ballot in self.ballots
        ]
        truth = [Counter() for _ in keys]
        for match in match_tokens(keys, [token.key for token in tokens]):
            truth[match.slots.start] = sample.words(spelling(tokens[match.tokens.start : match.tokens.stop]))
        return truth

    @cached_property
    def labels(self):
        """For each ballot: which candidates are best, and whether even those are wrong.

        Best is what brings the whole page nearest to the truth's words. Aligning the truth only breaks ties, since its
        order is often another.
        """
        sample = self.case.sample
        options = [[sample.words(each.text) for each in ballot.candidates] for ballot in self.ballots]
        misses = [
            [min(3, bag_distance(words, truth)) for words in choices]
            for choices, truth in zip(options, self._aligned_truth(), strict=True)
        ]
        picks = [each.index(min(each)) for each in misses]
        needed = sample.words(sample.truth)
        for choices, pick in zip(options, picks, strict=True):
            needed.subtract(choices[pick])
        labels = [None] * len(options)
        for at in 2 * list(range(len(options))):
            needed.update(options[at][picks[at]])
            spare = [
                sum(max(0, count - max(0, needed[word])) for word, count in words.items()) for words in options[at]
            ]
            costs = [
                2 * extra - words.total() + 0.3 * miss
                for extra, words, miss in zip(spare, options[at], misses[at], strict=True)
            ]
            pick = picks[at] = costs.index(min(costs))
            needed.subtract(options[at][pick])
            labels[at] = [cost == costs[pick] for cost in costs], bool(spare[pick] and misses[at][pick])
        return labels
