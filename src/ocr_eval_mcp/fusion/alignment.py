"""Readings aligned into a confusion network: a row of slots, each with what every reading has at one place."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby

from ocr_eval_mcp.fusion.matching import match_tokens
from ocr_eval_mcp.fusion.tokens import Token

Run = tuple[Token, ...]
# By reading. One that has nothing at this place is left out.
Slot = dict[str, Run]
# So many words in a row that only repeat earlier ones, and match nothing, are a loop whatever is on the page.
LOOP_WORDS = 40
SHINGLE = 3


@dataclass(eq=False)
class _Column:
    runs: Slot = field(default_factory=dict)
    keys: dict[str, None] = field(default_factory=dict)
    # For each reading whose word reaches into this column, the column where that word starts.
    continues: dict[str, _Column] = field(default_factory=dict)


class ConfusionNetwork:
    """The first reading gives the order. Each later one is matched against all before it."""

    def __init__(self) -> None:
        self._columns: list[_Column] = []
        self._first = ""
        # Kept out of the slots, where they would only cost time.
        self.loops: dict[str, list[Run]] = defaultdict(list)

    def add(self, name: str, tokens: Sequence[Token], may_loop: bool) -> None:
        columns, self._first = self._columns, self._first or name
        inserted: dict[int, list[_Column]] = defaultdict(list)
        looping = repeats(tokens) if may_loop else [False] * len(tokens)
        places = {token: at for at, token in enumerate(tokens)}

        def insert(unmatched: range, before: int) -> None:
            runs = [tuple(tokens[at] for at in group) for _, group in groupby(unmatched, looping.__getitem__)]
            loops = [run for run in runs if len(run) >= LOOP_WORDS and looping[places[run[0]]]]
            # A loop's first turn is new, but of the same words.
            keys = {token.key for run in loops for token in run}
            for is_loop, group in groupby(runs, lambda run: all(token.key in keys for token in run)):
                run = tuple(chain.from_iterable(group))
                if is_loop and len(run) >= LOOP_WORDS:
                    self.loops[name].append(run)
                else:
                    inserted[before] += [_Column({name: (token,)}, {token.key: None}) for token in run]

        done, after = 0, None
        solid = [at for at, column in enumerate(columns) if self._first in column.runs or len(column.runs) > 1]
        for match in match_tokens([column.keys for column in columns], [token.key for token in tokens], solid):
            insert(range(done, match.tokens.start), match.slots.start if after is None else after)
            first, *rest = (columns[at] for at in match.slots)
            first.runs[name] = tuple(tokens[at] for at in match.tokens)
            if not rest:
                first.keys["".join(token.key for token in first.runs[name])] = None
            for column in rest:
                column.continues[name] = first
            done, after = match.tokens.stop, match.slots.stop
        insert(range(done, len(tokens)), len(columns) if after is None else after)
        self._columns = [each for at in range(len(columns) + 1) for each in (*inserted[at], *columns[at : at + 1])]

    def slots(self, whole: Collection[str]) -> Iterator[Slot]:
        """The smallest stretches for which each of these readings has whole words."""
        places = {column: at for at, column in enumerate(self._columns)}
        inside = {
            place
            for at, column in enumerate(self._columns)
            for name, first in column.continues.items()
            if name in whole
            for place in range(places[first] + 1, at + 1)
        }
        slot: Slot = {}
        for at, column in enumerate(self._columns):
            for name, run in column.runs.items():
                slot[name] = slot.get(name, ()) + run
            if at + 1 not in inside:
                yield slot
                slot = {}


def repeats(tokens: Sequence[Token]) -> list[bool]:
    """For each token, whether it is among a few in a row that the reading has had before."""
    keys = [token.key for token in tokens]
    seen: set[tuple[str, ...]] = set()
    found = [False] * len(keys)
    for at in range(len(keys) - SHINGLE + 1):
        shingle = tuple(keys[at : at + SHINGLE])
        if shingle in seen:
            found[at : at + SHINGLE] = [True] * SHINGLE
        seen.add(shingle)
    return found
