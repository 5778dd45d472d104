"""Checking a text against the page: what it invents, leaves out, changes and repeats.

Only the local engines and the ink give evidence here. That other texts agree does not put a word on the page.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rapidfuzz import fuzz
from rapidfuzz.distance import Indel

from ocr_eval_mcp.fusion.alignment import repeats
from ocr_eval_mcp.fusion.ensemble import Ensemble
from ocr_eval_mcp.fusion.numbers import NUMBER_WEIGHT, changed_numbers, has_amount
from ocr_eval_mcp.fusion.readings import Reading
from ocr_eval_mcp.fusion.result import LEAST_LEGIBILITY, Finding, Kind
from ocr_eval_mcp.fusion.tokens import Token, confidence_of, one_line
from ocr_eval_mcp.geometry import Box, enclosing
from ocr_eval_mcp.imaging.ink import Writing, room_between
from ocr_eval_mcp.text.languages import is_unspaced

SURE = 0.85
ALIKE = 0.5
# Fewer words or letters are a misreading, which the disputes show.
PASSAGE_WORDS, PASSAGE_LETTERS = 3, 14
# In percent: the likeness at which a passage is taken to stand elsewhere in the other reading.
ELSEWHERE = 80
LONGEST_QUOTE = 400
ILLEGIBLE = "the local engines cannot read this page"
UNREAD_WRITING = "a passage of it may be writing that the local engines cannot read"


def check(ensemble: Ensemble, text: Reading) -> tuple[list[Finding], str]:
    """The findings, and what kept all or some of the text from being checked."""
    checker = _Checker(ensemble, text)
    findings = [checker.finding("repeated", loop, ()) for loop in ensemble.network.loops[text.name]]
    if not (ensemble.is_blank or checker.can_see):
        return findings, ILLEGIBLE
    obstacle = ""
    for passage in checker.unseen_passages():
        if 2 * sum(checker.repeating[token] for token in passage) > len(passage) and checker.is_printed(passage):
            findings.append(checker.finding("repeated", passage, ()))
        elif 2 * checker.room_for(passage) > _letters(passage):
            obstacle = UNREAD_WRITING
        elif not checker.is_printed(passage):
            findings.append(checker.finding("invented", passage, ()))
    findings += [checker.finding("omitted", (), passage) for passage in checker.omitted_passages()]
    changes = changed_numbers(ensemble, text) if ensemble.witnesses else []
    # A number that was changed is not also invented and omitted.
    numbers = {number for each in changes for number in (each.text, each.printed)}
    return [each for each in findings if (each.text or each.printed) not in numbers] + changes, obstacle


def _letters(tokens: Sequence[Token]) -> int:
    """A Chinese character says as much as a few letters."""
    return sum(3 if is_unspaced(token.key) else len(token.key) for token in tokens if token.key.isalnum())


def _is_passage(tokens: Sequence[Token]) -> bool:
    return len(tokens) >= PASSAGE_WORDS and _letters(tokens) >= PASSAGE_LETTERS


def _joined(tokens: Sequence[Token]) -> str:
    return "".join(token.key for token in tokens)


def _runs_without(tokens: Sequence[Token], matched: set[Token]) -> Iterator[list[Token]]:
    """The runs of tokens that are not matched, going on over a short word that matches by chance."""
    groups = [(is_matched, list(group)) for is_matched, group in groupby(tokens, matched.__contains__)]
    run: list[Token] = []
    for at, (is_matched, group) in enumerate(groups):
        by_chance = run and at + 1 < len(groups) and len(group) == 1 and len(group[0].key) <= 4
        if not is_matched or (by_chance and len(run) + len(groups[at + 1][1]) > PASSAGE_WORDS):
            run += group
        elif run:
            yield run
            run = []
    if run:
        yield run


class _Checker:
    def __init__(self, ensemble: Ensemble, text: Reading) -> None:
        self._ensemble, self._text = ensemble, text
        self._printed = min(ensemble.witnesses, key=ensemble.priors.__getitem__).tokens if ensemble.witnesses else []
        self.can_see = bool(self._printed) and ensemble.readings.legibility >= LEAST_LEGIBILITY
        self._tokens = [token for token in text.tokens if token in ensemble.slot_of]
        self._places = {token: at for at, token in enumerate(text.tokens)}
        self.repeating = dict(zip(text.tokens, repeats(text.tokens), strict=True))
        # The tokens, the text's and the witnesses', that the other side has too; and where the text's stand.
        self._matched: set[Token] = set()
        self._boxes: dict[Token, Box | None] = {}
        for slot in ensemble.slots:
            own = slot.get(text.name, ())
            runs = [slot[each.name] for each in ensemble.witnesses if each.name in slot]
            if own and any(Indel.normalized_similarity(_joined(own), _joined(run)) >= ALIKE for run in runs):
                self._matched.update(own, *runs)
                self._boxes |= dict.fromkeys(own, enclosing(token.box for token in runs[0]))
        unsure = [token for token in self._printed if token not in self._matched and not self._is_sure(token)]
        self._unread = [*ensemble.unread, *(Writing(box, _letters([each])) for each in unsure if (box := each.box))]

    def _is_sure(self, token: Token) -> bool:
        return (confidence_of([token]) or 0) >= SURE

    def unseen_passages(self) -> Iterator[list[Token]]:
        runs = _runs_without(self._tokens, self._matched)
        return (run for run in runs if _is_passage(run) or has_amount(one_line(run)))

    def omitted_passages(self) -> Iterator[list[Token]]:
        spare = _joined([token for token in self._tokens if token not in self._matched])
        whole = _joined(self._tokens)
        for run in _runs_without(self._printed, self._matched):
            sure = [token for token in run if self._is_sure(token)]
            is_much = (_is_passage(sure) and 2 * len(sure) > len(run)) or has_amount(one_line(sure))
            # A heading that is printed twice may well be given once.
            is_heading = len(run) <= 2 * PASSAGE_WORDS and not has_amount(one_line(run))
            if is_much and not _stands_in(_joined(run), whole if is_heading else spare):
                yield run

    def is_printed(self, passage: Sequence[Token]) -> bool:
        return any(_stands_in(_joined(passage), _joined(each.tokens)) for each in self._ensemble.witnesses)

    def _neighbours(self, passage: Sequence[Token]) -> tuple[Box | None, Box | None]:
        """Where the text's words before and after the passage are printed."""
        tokens, first, last = self._text.tokens, self._places[passage[0]], self._places[passage[-1]]
        before, after = tokens[max(0, first - 5) : first][::-1], tokens[last + 1 : last + 6]
        boxes = [next(filter(None, map(self._boxes.get, side)), None) for side in (before, after)]
        return boxes[0], boxes[1]

    def room_for(self, passage: Sequence[Token]) -> float:
        return room_between(*self._neighbours(passage), self._unread)

    def finding(self, kind: Kind, own: Sequence[Token], printed: Sequence[Token]) -> Finding:
        """Text that is not on the page is placed at the printed word before it."""
        box = enclosing(token.box for token in printed) if printed else next(filter(None, self._neighbours(own)), None)
        text = one_line(own or printed)
        weight = _letters(own or printed) + (NUMBER_WEIGHT if has_amount(text[:LONGEST_QUOTE]) else 0)
        quote = text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "…"
        return Finding(self._text.name, kind, quote if own else "", "" if own else quote, box, weight)


def _stands_in(passage: str, text: str) -> bool:
    if len(passage) < PASSAGE_LETTERS:
        return passage in text
    # The search is slow for a long needle, and its start tells as much.
    needle = passage[:LONGEST_QUOTE]
    return len(text) > 0.8 * len(needle) and fuzz.partial_ratio(needle, text, score_cutoff=ELSEWHERE) > 0
