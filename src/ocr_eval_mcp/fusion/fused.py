"""The winners of the votes as one page, on the backbone's lines."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from ocr_eval_mcp.fusion.alignment import Run, Slot
from ocr_eval_mcp.fusion.ensemble import Candidate, Ensemble, essence_of
from ocr_eval_mcp.fusion.evidence import trust
from ocr_eval_mcp.fusion.readings import Reading
from ocr_eval_mcp.fusion.tokens import one_line, spelling, words_of
from ocr_eval_mcp.fusion.voting import Vote
from ocr_eval_mcp.geometry import Box, enclosing
from ocr_eval_mcp.model import Dispute, Line, Page, Word

MOST_ALTERNATIVES = 3
LONGEST_DISPUTE = 20
_GAPS = ("", " ", "\n", "\n\n")


def fused_page(ensemble: Ensemble, votes: Sequence[Vote]) -> Page:
    lines: list[tuple[bool, list[Word]]] = []
    for gap, word in _spaced_words(ensemble, votes):
        if "\n" in gap or not lines:
            lines.append((gap == "\n\n", []))
        lines[-1][1].append(replace(word, joined=not gap))
    # What was done to the page, and what was wrong with it, is told by a reading that saw it.
    seen = ensemble.backbone.page if ensemble.backbone.page.engines_used else ensemble.readings.frame
    return replace(
        seen,
        engine="consensus",
        family="consensus",
        to_shown=ensemble.readings.frame.to_shown,
        engines_used=tuple(each.name for each in ensemble.readings.all if each in ensemble.voters),
        lines=tuple(Line(tuple(words), starts_paragraph) for starts_paragraph, words in lines),
        disputes=tuple(_disputes(ensemble, votes)),
    )


def _box_of(ensemble: Ensemble, slot: Slot) -> Box | None:
    runs = (slot.get(reading.name, ()) for reading in (ensemble.backbone, *ensemble.readings.all))
    return next(filter(None, (enclosing(token.box for token in run) for run in runs)), None)


def _speller(ensemble: Ensemble, slot: Slot, winner: Candidate) -> Reading:
    """Of the voters for the winner, the one whose punctuation is taken."""
    backbone = ensemble.backbone
    if backbone in winner.voters and (not ensemble.has_texts or "\n" in spelling(slot.get(backbone.name, ()))):
        return backbone
    votes: Counter[str] = Counter()
    for voter in winner.voters:
        votes[one_line(slot.get(voter.name, ()))] += trust(ensemble.priors[voter])  # type: ignore[assignment]
    return max(winner.voters, key=lambda each: (votes[one_line(slot.get(each.name, ()))], each is backbone))


def _spaced_words(ensemble: Ensemble, votes: Sequence[Vote]) -> Iterator[tuple[str, Word]]:
    """Each word of the fused page, with what stands before it."""
    owed, last_box = "", None
    # The reading that began the current line with words which the backbone lacks.
    opener: str | None = None
    for vote in votes:
        slot, winner = vote.slot, vote.winner
        speller = _speller(ensemble, slot, winner)
        run, own = slot.get(speller.name, ()), slot.get(ensemble.backbone.name, ())
        leader = slot.get(opener or "") or own or run
        owed = max(owed, leader[0].gaps[0] if leader else "", key=_GAPS.index)
        if own or run:
            opener = None if own else speller.name if "\n" in run[0].gaps[0] else opener
        if not run:
            continue
        last_box = _box_of(ensemble, slot) or last_box
        gaps = [owed, *_gaps(run)[1:]]
        yield from zip(gaps, _rated_words(vote, run, last_box), strict=True)
        # A line that the backbone breaks inside a word ends after that word.
        owed = "\n" if "\n" in spelling(own) and "\n" not in spelling(run) else ""


def _gaps(run: Run) -> list[str]:
    return [gap for token in run for gap in token.gaps]


def _rated_words(vote: Vote, run: Run, area: Box | None) -> Iterator[Word]:
    winner, words = vote.winner, words_of(run)
    ranked = sorted(vote.probabilities, key=lambda each: -vote.probabilities[each])
    others = [" ".join(each.text.split()) for each in ranked if each is not winner and each.words]
    for word in words:
        alternatives = tuple(dict.fromkeys((*others, *word.alternatives)))[:MOST_ALTERNATIVES]
        box = word.box if word.box and len(words) > 1 else area
        yield Word(word.text, box, vote.probabilities[winner], alternatives=alternatives, doubted=word.doubted)


def _disputes(ensemble: Ensemble, votes: Sequence[Vote]) -> Iterator[Dispute]:
    """Slots in a row that the same readings leave empty are one dispute, as a passage is one mistake."""

    def silent(at: int) -> object:
        vote = votes[at]
        essences = {each: essence_of(spelling(vote.slot.get(each.name, ())))[1] for each in ensemble.heard}
        kinds = set(essences.values())
        if len(kinds) < 2:
            return None
        if len(kinds) > 2 or () not in kinds:
            return at
        return [each for each, essence in essences.items() if not essence], bool(vote.winner.words)

    for key, group in groupby(range(len(votes)), silent):
        run = [votes[at] for at in group]
        for start in range(0, len(run), LONGEST_DISPUTE) if key is not None else ():
            yield _dispute(ensemble, run[start : start + LONGEST_DISPUTE])


def _dispute(ensemble: Ensemble, votes: Sequence[Vote]) -> Dispute:
    def words(of: Iterable[tuple[Vote, Reading]]) -> str:
        return one_line([token for vote, reading in of for token in vote.slot.get(reading.name, ())])

    return Dispute(
        enclosing(_box_of(ensemble, vote.slot) for vote in votes),
        words((vote, _speller(ensemble, vote.slot, vote.winner)) for vote in votes),
        {each.name: words((vote, each) for vote in votes) for each in ensemble.readings.all},
        max(1 - vote.probabilities[vote.winner] for vote in votes),
    )
