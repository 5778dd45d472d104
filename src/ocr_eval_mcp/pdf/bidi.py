"""Right-to-left text in the order in which it is spoken. PDFs store it in any order, so only places count."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise

from ocr_eval_mcp.pdf.glyphs import SPACE, Glyph, Run
from ocr_eval_mcp.text.languages import has_right_to_left, is_right_to_left

# In font sizes: the widest space within a line.
GUTTER = 1.2
_MIRRORED = str.maketrans("()[]{}", ")(][}{")
# Patterns over one letter for each glyph: L and R for the directions, 9 a digit, `,` a separator, $ a sign.
# % only ever follows its number, though Arabic prints it on the left.
_CLASSES = {"L": "L", "R": "R", "AL": "R", "EN": "9", "AN": "9", "CS": ",", "ES": ",", "ET": "$"}
_NUMBER = r"[$]*9(?:,?9)*[$%]*"
_LEFT_TO_RIGHT = re.compile(rf"(?:{_NUMBER})?L(?:[^R]*L)?(?:[ ,]?{_NUMBER})?|{_NUMBER}")
_BACKWARDS = re.compile(rf"(?:{_NUMBER} )?R(?:[^L]*R)?")

# A glyph with its accents, or the letters of a ligature. None is a space.
Cluster = list[Glyph] | None


def in_logical_order(runs: list[Run]) -> list[Run]:
    """Rebuilds every row that has right-to-left letters."""
    seeds = [run for run in runs if run.level and has_right_to_left(_text(run.glyphs))]
    if not seeds:
        return runs
    page_is_rtl = is_right_to_left("".join(_text(run.glyphs) for run in runs))
    rest, rebuilt = dict.fromkeys(runs), []
    for seed in sorted(seeds, key=lambda run: -len(run.glyphs)):
        if seed in rest:
            row = [run for run in rest if run.level and abs(run.glyphs[0].y - seed.glyphs[0].y) < 0.5 * seed.size]
            row = [run for run in row if run.size < 2 * seed.size]
            for run in row:
                del rest[run]
            rebuilt += [Run(_logical(line, page_is_rtl)) for line in _lines(_clusters(row))]
    return [*rest, *rebuilt]


def _text(glyphs: list[Glyph]) -> str:
    return "".join([glyph.text for glyph in glyphs])


def _clusters(row: list[Run]) -> list[list[Glyph]]:
    """From left to right."""
    clusters: list[list[Glyph]] = []
    accents = []
    for run in row:
        for at, glyph in enumerate(_with_ligatures_in_order(run.glyphs)):
            if unicodedata.category(glyph.text[0]) == "Mn" and glyph.box.width > 0:
                accents.append(glyph)
            elif glyph.box.width > 0.01 * glyph.size or not at or not clusters:
                clusters.append([glyph])
            else:
                clusters[-1].append(glyph)
    clusters.sort(key=lambda cluster: cluster[0].box.mid_x)
    starts = [cluster[0].box.x0 for cluster in clusters]
    for accent in accents if clusters else ():
        clusters[max(0, bisect(starts, accent.box.mid_x) - 1)].append(accent)
    return clusters or [accents]


def _with_ligatures_in_order(glyphs: list[Glyph]) -> list[Glyph]:
    """MuPDF turns text round that is stored from the left, and with it the letters of a ligature such as lam-alef.

    Its later letters have no width, and stand at the right edge of its glyph.
    """
    ordered: list[Glyph] = []
    for glyph in glyphs:
        later = []
        while glyph.box.width > 0 and ordered and _is_later_letter(ordered[-1], glyph):
            later.append(ordered.pop())
        ordered += [glyph, *later]
    return ordered


def _is_later_letter(letter: Glyph, ligature: Glyph) -> bool:
    has_no_glyph = letter.id < 0 and not letter.box.width
    return has_no_glyph and letter.text.isalpha() and abs(letter.x - ligature.box.x1) < 0.05 * ligature.size


def _lines(clusters: list[list[Glyph]]) -> Iterator[list[Cluster]]:
    line: list[Cluster] = [clusters[0]]
    for before, cluster in pairwise(clusters):
        gap = (cluster[0].box.x0 - before[0].box.x1) / cluster[0].size
        if gap > GUTTER:
            yield line
            line = []
        elif gap > SPACE:
            line.append(None)
        line.append(cluster)
    yield line


def _logical(line: list[Cluster], page_is_rtl: bool) -> list[Glyph]:
    classes = "".join(map(_class_of, line))
    letters = re.sub("[^LR]", "", classes)
    is_rtl = letters.count("R") > letters.count("L") or (page_is_rtl and "R" in letters[:1] + letters[-1:])
    spans = [(0, len(line))] if is_rtl else [match.span() for match in _BACKWARDS.finditer(classes)]
    for start, end in spans:
        turned = set(range(start, end))
        for match in _LEFT_TO_RIGHT.finditer(classes, start, end):
            line[match.start() : match.end()] = line[match.start() : match.end()][::-1]
            turned -= set(range(*match.span()))
        _mend_brackets([cluster[0] for at in sorted(turned, reverse=True) if (cluster := line[at])])
        line[start:end] = line[start:end][::-1]
    glyphs = []
    for before, cluster in pairwise([None, *line]):
        for at, glyph in enumerate(cluster or ()):
            glyph.spaced = before is None and not at
            if glyph.text >= "\ufb1d":
                glyph.text = unicodedata.normalize("NFKC", glyph.text).strip() or glyph.text
            glyphs.append(glyph)
    return glyphs


def _class_of(cluster: Cluster) -> str:
    if not cluster:
        return " "
    char = cluster[0].text[0]
    return "%" if char in "%٪" else _CLASSES.get(unicodedata.bidirectional(char), "!")


def _mend_brackets(glyphs: list[Glyph]) -> None:
    """Some producers give a bracket's meaning and some its shape. Where the first one closes, they are shapes."""
    brackets = [glyph for glyph in glyphs if glyph.text in "()[]{}"]
    if len(brackets) > 1 and brackets[0].text in ")]}" and brackets[-1].text in "([{":
        for glyph in brackets:
            glyph.text = glyph.text.translate(_MIRRORED)
