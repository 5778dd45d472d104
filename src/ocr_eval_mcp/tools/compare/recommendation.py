"""From each sampled page's estimates to a sentence that can be acted on."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import mean

from ocr_eval_mcp.scoring.significance import FEWEST_PAGES, p_value
from ocr_eval_mcp.tools.common.results import Result

# In word error: a gap that does not matter, and what consensus must gain to be worth its time.
CLOSE, WORTH_FUSING = 0.005, 0.003
CLEAN = 0.01


class PageTally(Result):
    subfolder: str
    words: int
    # A failure counts as every word wrong.
    estimates: dict[str, float]


def pooled(pages: Sequence[PageTally], engine: str) -> float:
    words = sum(page.words for page in pages)
    if not words:
        return mean(page.estimates[engine] for page in pages)
    return sum(page.estimates[engine] * page.words for page in pages) / words


def ranking(pages: Sequence[PageTally], engines: Sequence[str]) -> list[str]:
    return sorted(engines, key=lambda engine: pooled(pages, engine))


def recommend(
    pages: Sequence[PageTally], engines: Sequence[str], can_fuse: bool, second_engine_hint: str
) -> tuple[str, str]:
    """The engine to use, and why."""
    best, *others = ranking(pages, engines)
    rate = pooled(pages, best)
    if not any(page.words for page in pages):
        return best, "No engine found any text, so there is nothing to choose between."
    if not others:
        return best, (
            f"Only {best} could be judged: about {rate:.1%} of its words are wrong, "
            f"going by its own confidence. That is "
            f"much weaker evidence than a second engine gives, "
            f"as it misses every error that {best} is sure of. {second_engine_hint}"
        )
    second, fused = others[0], pooled(pages, "consensus")
    gap = pooled(pages, second) - rate
    gaps = [(page.estimates[second] - page.estimates[best]) * page.words for page in pages]
    figures = f"{best} has an estimated {rate:.1%} of words wrong, and {second} {rate + gap:.1%}"
    if gap < CLOSE or (len(pages) >= FEWEST_PAGES and p_value(gaps) >= 0.05):
        sentences = [f"The engines are too close to call: {figures}."]
    else:
        sentences = [f"{figures}."]
    choice = "consensus" if can_fuse and rate > CLEAN and rate - fused >= WORTH_FUSING else best
    if choice == "consensus":
        sentences.insert(0, f"Use engine=consensus (about {fused:.1%} wrong), or engine={best} if time matters more.")
    else:
        sentences.insert(0, f"Use engine={best}.")
    return choice, " ".join([*sentences, *_exceptions(pages, engines, best)])


def _exceptions(pages: Sequence[PageTally], engines: Sequence[str], best: str) -> list[str]:
    found = []
    for name in dict.fromkeys(page.subfolder for page in pages):
        part = [page for page in pages if page.subfolder == name]
        winner = ranking(part, engines)[0]
        if pooled(part, best) - pooled(part, winner) >= CLOSE:
            found.append(f"in {name[:80]}, {winner} ({pooled(part, winner):.1%} against {pooled(part, best):.1%})")
    more = f"; and {len(found) - 8} more" if len(found) > 8 else ""
    return [f"Some subfolders have a different winner: {'; '.join(found[:8])}{more}."] if found else []
