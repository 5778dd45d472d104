"""What is concluded from several readings of a page. Light to import, since the server pools these."""

from dataclasses import dataclass
from typing import Literal

from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.model import Page

Kind = Literal["invented", "omitted", "changed_number", "repeated"]
# In word error: a gap that does not matter.
CLOSE = 0.005
# Below this, the local engines can neither accuse a text nor vouch for it.
LEAST_LEGIBILITY = 0.75


@dataclass(frozen=True)
class OutsideText:
    """Another system's reading of a page."""

    name: str
    text: str
    # Given if the text is a whole document's, with no page breaks: our reading of the page after, where this one ends.
    next_page: str | None = None
    # And that of the page before, if this one has no words to find it by.
    previous_page: str | None = None


@dataclass(frozen=True)
class Estimate:
    """The share of words that a reading is expected to have wrong, and a range that holds it four times in five."""

    error: float
    low: float
    high: float
    # The words of the reading and of the page, over which the share is taken.
    size: int


@dataclass(frozen=True)
class Pair:
    a: str
    b: str
    similarity: float
    # A lead in the estimates that is this wide is seldom false.
    margin: float


@dataclass(frozen=True)
class Finding:
    engine: str
    kind: Kind
    # What the reading has, and what the page has.
    text: str
    printed: str
    box: Box | None
    # In letters, with a number counting as a long passage.
    weight: int


@dataclass(frozen=True)
class FusionResult:
    fused: Page
    estimates: dict[str, Estimate]
    fused_error: float
    pairs: list[Pair]
    word_count: int
    findings: list[Finding]
    # For each text that was to be checked, what kept all or some of it from that, if anything.
    checked: dict[str, str]
    # From 0 to 1: how well the local engines can read this page.
    legibility: float


def is_clear_lead(gap: float, margin: float) -> bool:
    return gap >= max(CLOSE, margin)
