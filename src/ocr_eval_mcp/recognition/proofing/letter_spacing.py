"""Words whose letters are set apart, as in headings."""

import re
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import median

import numpy as np

from ocr_eval_mcp.geometry import Box, enclosing
from ocr_eval_mcp.imaging.blots import Patch, runs
from ocr_eval_mcp.model import Line, Word
from ocr_eval_mcp.recognition.proofing.proof import Proof, box_of, least_confidence, lines_of, settled
from ocr_eval_mcp.text.languages import is_unspaced

LEAST_LETTERS = 4
# Shares of the letters' height: the usual gap of spaced letters at least, and the gap that they are closed up to.
SPACED, CLOSED = 0.28, 0.12
# A gap this many times the usual one parts two words.
WORD_GAP = 1.45
_LETTERS = re.compile(r"[^\W\d_]+[.,:;!?]?")


def with_spaced_words(proof: Proof, lines: list[Line]) -> list[Line]:
    # Letters that are far apart are detected in several pieces.
    pieces = [line for line in lines if all(len(word.text) == 1 and _is_letters(word) for word in line.words)]
    taken = set(map(id, pieces))
    result = [_line(proof, line) for line in lines if id(line) not in taken]
    for group in _side_by_side(pieces):
        letters = Line(tuple(word for piece in group for word in piece.words))
        closed = _line(proof, letters)
        result += group if closed == letters else [closed] if len(group) == 1 else lines_of(zip(closed.words))
    return result


def _side_by_side(pieces: list[Line]) -> list[list[Line]]:
    groups: list[list[Line]] = []
    for piece in sorted(pieces, key=lambda line: box_of(line.words[0]).x0):
        box = box_of(piece.words[0])
        for group in groups:
            last = box_of(group[-1].words[-1])
            if abs(last.mid_y - box.mid_y) < 0.3 * box.height and last.mid_x < box.x0 < last.x1 + 2 * box.height:
                group.append(piece)
                break
        else:
            groups.append([piece])
    return groups


def _is_letters(word: Word) -> bool:
    return bool(_LETTERS.fullmatch(word.text)) and not is_unspaced(word.text)


def _bare(word: Word) -> str:
    return word.text.rstrip(".,:;!?").lower()


def _line(proof: Proof, line: Line) -> Line:
    words = line.words
    if len(words) < 2 or (len(words) > 8 and sum(len(word.text) == 1 for word in words) < LEAST_LETTERS - 1):
        return line
    is_heading = len(line.text) < 50 and (line.text.isupper() or line.text.istitle()) and all(map(_is_letters, words))
    is_broken = is_heading and any(len(word.text) == 1 or not proof.lexicon.zipf(_bare(word)) for word in words)
    if is_broken and (closed := _closed_up(proof, list(words))):
        return Line(tuple(closed))
    result: list[Word] = []
    for is_short, group in groupby(words, lambda word: len(word.text) <= 2 and _is_letters(word)):
        run = list(group)
        is_spaced = is_short and sum(len(word.text) == 1 for word in run) >= LEAST_LETTERS - 1
        result += (is_spaced and _closed_up(proof, run)) or run
    return Line(tuple(result))


def _closed_up(proof: Proof, words: list[Word]) -> list[Word]:
    """The words that the letters make, or none if they are not spaced or make no words."""
    box = enclosing(word.box for word in words)
    assert box
    patch = Patch(proof.pixels, box)
    blots = [blot for blot in patch.blots if 0.25 * box.height < blot.box.height < box.height]
    letters = runs(patch.ink[len(patch.ink) // 5 : -len(patch.ink) // 6].any(axis=0))
    if len(letters) < LEAST_LETTERS or not blots:
        return []
    size = median(blot.box.height for blot in blots)
    gaps = [after[0] - before[1] for before, after in pairwise(letters)]
    steps = [(sum(after) - sum(before)) / 2 for before, after in pairwise(letters)]
    if median(gaps) < SPACED * size:
        return []
    groups = [letters[:1]]
    for letter, gap, step in zip(letters[1:], gaps, steps, strict=True):
        # In a typewriter's font, a narrow letter leaves a wide gap but keeps in step.
        if gap > WORD_GAP * median(gaps) and gap > median(gaps) + 0.2 * size and step > 1.1 * median(steps):
            groups.append([])
        groups[-1].append(letter)
    if len(groups) >= len(words):
        return []
    closed = [_word(proof, patch, group, round(CLOSED * size / 2)) for group in groups]
    was = "".join(word.text for word in words)
    is_same = abs(len(was) - sum(len(word.text) for word in closed)) <= 1 and all(word.text for word in closed)
    return closed if is_same and _are_words(proof, closed) else []


def _word(proof: Proof, patch: Patch, letters: list[tuple[int, int]], rim: int) -> Word:
    box = Box(patch.box.x0 + letters[0][0], patch.box.y0, patch.box.x0 + letters[-1][1], patch.box.y1)
    read = proof.read(np.hstack([patch.pixels[:, max(0, start - rim) : end + rim] for start, end in letters]), box)
    if len(read) == 1:
        return replace(read[0], box=box)
    return settled("".join(word.text for word in read), box, least_confidence(read))


def _are_words(proof: Proof, words: list[Word]) -> bool:
    """Single letters also head columns and name choices, so they must spell something."""
    texts = list(map(_bare, words))
    long = [text for text in texts if len(text) > 2]
    if not long or any(text in "abcdefghijklmnopqrstuvwxyz" for text in long):
        return False
    return any(proof.lexicon.zipf(text) for text in long) or all(map(_can_be_said, long))


def _can_be_said(text: str) -> bool:
    vowels = sum(char in "aeiouy" or not char.isascii() for char in text)
    return len(set(text)) >= 5 and 0.25 <= vowels / len(text) <= 0.6
