"""Whether the leader really leads, and a sentence that can be acted on."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import mean

from ocr_eval_mcp.fusion.result import CLOSE, LEAST_LEGIBILITY, is_clear_lead
from ocr_eval_mcp.scoring.significance import FEWEST_PAGES, p_value
from ocr_eval_mcp.tools.compare.pooling import PageTally, pooled, pooled_fused, pooled_margin, ranking

# In word error: what consensus must gain to be worth its time, and a page that is clean without it.
WORTH_FUSING, CLEAN = 0.003, 0.01
# One-sided: how often luck alone may give a sample's lead.
LUCK = 0.1
MOST_EXCEPTIONS = 8
TRANSCRIBE = "transcribe a page or two and call evaluate_accuracy"


@dataclass(frozen=True)
class Recommendation:
    choice: str
    decisive: bool
    sentence: str


@dataclass(frozen=True)
class Contest:
    pages: Sequence[PageTally]
    names: Sequence[str]
    collection_pages: int
    # The names that are other systems' texts, and not engines to call.
    outside: Collection[str] = ()
    # Whether engine=consensus would give the fused text.
    can_fuse: bool = False
    second_engine_hint: str = ""


def recommend(contest: Contest) -> Recommendation:
    pages = contest.pages
    best, *others = ranking(pages, contest.names)
    rate = pooled(pages, best)
    if not any(each.size for page in pages for each in page.estimates.values()):
        return Recommendation(best, False, "No engine found any text, so there is nothing to choose between.")
    if not others:
        sentence = (
            f"Only {best} could be judged: about {rate:.1%} of its words are wrong, going by that reading alone. That "
            f"is much weaker evidence than a second engine gives, as it misses every error that looks right."
        )
        return Recommendation(best, False, f"{sentence} {contest.second_engine_hint}")
    second, fused = others[0], pooled_fused(pages)
    figures = f"{best} has an estimated {rate:.1%} of words wrong, and {second} {pooled(pages, second):.1%}."
    won = sum(gap > 0 for gap in _gaps(pages, best, second))
    if len(pages) > 1 and won:
        figures += f" Of the two, {best} leads on {won} of {len(pages)} pages."
    doubt = _doubt(contest, best, second)
    choice = best
    if best in contest.outside:
        advice = f"{best} is {'probably ' if doubt else ''}the best reading."
    elif contest.can_fuse and rate > CLEAN and rate - fused >= WORTH_FUSING:
        choice = "consensus"
        advice = f"Use engine=consensus (about {fused:.1%} wrong), or engine={best} if time matters more."
    else:
        advice = f"Use engine={best}."
    among_texts, overall = _among_texts(contest, {best, second}), [advice, figures, doubt]
    # A close race with one of our engines must not bury the choice between the caller's own systems.
    sentences = [among_texts, *overall] if len(contest.outside) > 1 else [*overall, among_texts]
    sentences.append(_exceptions(contest, best))
    return Recommendation(choice, not doubt, " ".join(filter(None, sentences)))


def _among_texts(contest: Contest, leaders: set[str]) -> str:
    """The texts are what the caller asked about, even if our engines lead."""
    pages = contest.pages
    texts = ranking(pages, list(contest.outside))[:2]
    if leaders.issuperset(texts):
        return ""
    figures = [f"{name} ({pooled(pages, name):.1%})" for name in texts]
    if len(texts) == 1:
        return f"{texts[0]} has {pooled(pages, texts[0]):.1%} wrong."
    if pooled(pages, texts[0]) == pooled(pages, texts[1]):
        return f"Of the texts given, {figures[0]} and {figures[1]} are level."
    lead = "only narrowly ahead" if _doubt(contest, *texts) else "clearly ahead"
    return f"Of the texts given, {figures[0]} is {lead} of {figures[1]}."


def _gaps(pages: Sequence[PageTally], best: str, second: str) -> list[float]:
    """By how many words the best leads on each page that both were judged on."""
    both = (page for page in pages if best in page.estimates and second in page.estimates)
    return [(page.estimates[second].error - page.estimates[best].error) * max(1, page.words) for page in both]


def _doubt(contest: Contest, best: str, second: str) -> str:
    """Why the two cannot be told apart, and what would settle it. Nothing if they can."""
    pages = contest.pages
    gap, gaps = pooled(pages, second) - pooled(pages, best), _gaps(pages, best, second)
    is_clear = is_clear_lead(gap, pooled_margin(pages, best, second))
    # A blank page has no legible word, and needs none.
    legibilities = [page.legibility for page in pages if page.words]
    if not is_clear and legibilities and mean(legibilities) < LEAST_LEGIBILITY:
        return (
            "That is not decisive, since the local engines read these pages too poorly to arbitrate. To settle it, add "
            f"another system's text to readings, or {TRANSCRIBE}."
        )
    if gap < CLOSE:
        return f"That is too close to call, so choose by speed or cost. To settle it, {TRANSCRIBE}."
    if not is_clear:
        return (
            "That is not decisive, since the gap rests on disputed words that the evidence does not settle. Look at "
            f"the disputes on the page, compare more pages, or {TRANSCRIBE}."
        )
    if FEWEST_PAGES <= len(gaps) < contest.collection_pages and min(p_value(gaps) / 2, _sign_test(gaps)) >= LUCK:
        return "That is not decisive, since the lead changes from page to page. A larger sample would settle it."
    return ""


def _sign_test(gaps: Sequence[float]) -> float:
    """How often a coin would win as many of the pages that are not ties."""
    won, count = sum(gap > 0 for gap in gaps), sum(gap != 0 for gap in gaps)
    return float(sum(math.comb(count, wins) for wins in range(won, count + 1)) / 2**count)


def _exceptions(contest: Contest, best: str) -> str:
    found = []
    for name in dict.fromkeys(page.subfolder for page in contest.pages):
        part = [page for page in contest.pages if page.subfolder == name]
        winner = ranking(part, contest.names)[0]
        if pooled(part, best) - pooled(part, winner) >= CLOSE:
            found.append(f"in {name[:80]}, {winner} ({pooled(part, winner):.1%} against {pooled(part, best):.1%})")
    if len(found) > MOST_EXCEPTIONS:
        found[MOST_EXCEPTIONS:] = [f"and {len(found) - MOST_EXCEPTIONS} more"]
    return f"Some subfolders have a different winner: {'; '.join(found)}." if found else ""
