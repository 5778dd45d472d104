"""What the size and place of a word's glyphs say: raised digits, fractions, and a minus that was passed over."""

import re
import unicodedata
from functools import partial
from itertools import takewhile

import numpy as np

from ocr_eval_mcp.geometry import Box, enclosing
from ocr_eval_mcp.imaging.blots import Blot, Patch, runs
from ocr_eval_mcp.imaging.page_image import Pixels
from ocr_eval_mcp.imaging.shapes import is_dash
from ocr_eval_mcp.model import Line, Word, join_words
from ocr_eval_mcp.recognition.proofing.proof import (
    DOUBTFUL_NUMBER,
    FLAGGED,
    Proof,
    box_of,
    doubted,
    flagged,
    least_confidence,
    settled,
)
from ocr_eval_mcp.text.languages import is_unspaced

RAISED = str.maketrans("0123456789-+", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺")
FRACTIONS = {unicodedata.normalize("NFKC", char).replace("⁄", "/"): char for char in "¼½¾⅐⅑⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"}
_AS_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺₁₂₃₄₅₆₇₈−–—oOlI|", "0123456789-+12345678---00111")
# Digits and what they are taken for when raised, such as a question mark after a word.
_FIGURE = re.compile(r"[\d⁰¹²³⁴-⁹°^%¼½¾]|[?®º][.,;]?$")
_AMOUNT = re.compile(r"[^\w\s-]?\d[\d.,]*")
# Shares of the height of the digits before it: a raised digit's lift off the baseline, and its own height.
LIFT, SMALLEST, LARGEST = 0.2, 0.42, 0.88
WIDEST = 0.58
LEAST_PIXELS = 6


def with_figures(proof: Proof, line: Line) -> Line:
    words: list[Word] = []
    for word in line.words:
        if not _FIGURE.search(word.text) or is_unspaced(word.text):
            words.append(word)
            continue
        box = box_of(word)
        # The word before it shows where the baseline is.
        start = max(box_of(words[-1]).x0, box.x0 - 1.5 * box.height) if words else box.x0
        patch = Patch(proof.pixels, Box(min(start, box.x0), box.y0, box.x1 + 0.25 * box.height, box.y1), depth=0.3)
        glyphs = _glyphs(patch) if _has_ink_aloft(patch, box) else []
        own = [glyph for glyph in glyphs if box.x0 < glyph.mid_x < box.x1 + 1]
        before = [glyph for glyph in glyphs if glyph.mid_x <= box.x0]
        changed = _fraction(proof, word) or _raised(proof, patch, word, own, before)
        words.append(changed or _signed(word, own, words))
    return Line(tuple(words))


def _has_ink_aloft(patch: Patch, word: Box) -> bool:
    """Whether some stretch of the word has ink, and none on the baseline. Most numbers need no closer look."""
    height = len(patch.ink)
    ink = patch.ink[: height - height // 8]
    lifts = ink[::-1].argmax(axis=0)
    is_inked = ink.any(axis=0)
    if not is_inked.any():
        return False
    feet = np.sort(lifts[is_inked])
    is_aloft = is_inked & (lifts > feet[len(feet) // 4] + 0.12 * height)
    # The bar of a 7 or a 4 is aloft too, but comes down at once to its stem.
    is_clear = is_aloft | ~is_inked
    start = max(0, round(word.x0 - patch.box.x0))
    return any(
        end - first > 0.2 * height and np.count_nonzero(is_aloft[start + first : start + end]) > 0.13 * height
        for first, end in runs(is_clear[start:])
    )


def _glyphs(patch: Patch) -> list[Box]:
    """Blots that lie over one another are pieces of one glyph."""
    glyphs: list[Box] = []
    for box in (blot.box for blot in patch.blots if _is_in_line(blot, patch.box)):
        if glyphs and box.x_overlap(last := glyphs[-1]) > 0.4 * min(box.width, last.width):
            glyphs[-1] = Box(last.x0, min(last.y0, box.y0), max(last.x1, box.x1), max(last.y1, box.y1))
        else:
            glyphs.append(box)
    return glyphs


def _is_in_line(blot: Blot, line: Box) -> bool:
    """Not a speck, a rule, or the tip of a letter of the line above or below."""
    box = blot.box
    is_tip = (box.y0 <= line.y0 or box.y1 >= line.y1) and box.height < 0.27 * line.height
    return not is_tip and box.height < line.height and blot.area > 0.002 * line.height**2


def _signed(word: Word, glyphs: list[Box], earlier: list[Word]) -> Word:
    """An amount with more glyphs than characters has lost its minus."""
    if len(glyphs) < 2 or not _AMOUNT.fullmatch(word.text):
        return word
    tallest = max(glyph.height for glyph in glyphs)
    tall = sum(glyph.height > 0.7 * tallest for glyph in glyphs)
    characters = len(re.sub("[.,]", "", word.text))
    dash, digit, box = glyphs[0], glyphs[1], box_of(word)
    if tall < characters or (earlier and not earlier[-1].text[-1].isalnum()):
        return word
    is_midway = abs(dash.mid_y - digit.mid_y) < 0.2 * digit.height and digit.height > 0.4 * box.height
    if is_midway and dash.x1 < digit.x0 and is_dash(dash.width, dash.height, box.height):
        return settled("-" + word.text, box, min(word.confidence or 0, DOUBTFUL_NUMBER), word.joined)
    return word


def _raised(proof: Proof, patch: Patch, word: Word, own: list[Box], before: list[Box]) -> Word | None:
    least = max(LEAST_PIXELS, 0.2 * patch.box.height)
    glyphs = [glyph for glyph in before + own if glyph.height >= least]
    for at in range(1, len(glyphs)):
        glyph, earlier = glyphs[at], glyphs[max(0, at - 5) : at]
        if glyph.y1 > earlier[-1].y1 - 2 or glyph not in own:
            continue
        # Old-style figures and some letters hang below the baseline, so the highest feet count.
        baseline = sorted(box.y1 for box in earlier)[(len(earlier) - 1) // 3]
        size = max(baseline - min(box.y0 for box in earlier), 0.45 * patch.box.height)
        span = enclosing(takewhile(partial(_is_raised, baseline=baseline, size=size), glyphs[at:]))
        is_apart = earlier[-1] in before and glyph.x0 - earlier[-1].x1 > 0.45 * size
        if span and not is_apart and _is_clear_below(patch, span, baseline):
            # A raised minus, or a piece of a digit.
            bits = [box for box in own if earlier[-1].x1 <= box.mid_x < span.x1 + 2 and span.y0 < box.mid_y < span.y1]
            # What is left of a 7 whose foot has worn away is as wide as the other digits, and no higher.
            is_level = span.y0 > baseline - 1.05 * size and len(own) > 1 and span == glyph
            widest = max(box.width for box in earlier[-3:])
            if patch.contrast < 0.5 * proof.contrast:
                return doubted(word)
            if is_level and 0.85 * widest < span.width < 1.2 * widest and span.height > 1.1 * span.width:
                return doubted(word)
            return _with_raised(proof, patch, word, own, enclosing([span, *bits]) or span, size)
    return None


def _is_raised(box: Box, baseline: float, size: float) -> bool:
    is_high = baseline - box.y1 > LIFT * size and baseline - box.y0 > 0.88 * size
    return is_high and SMALLEST * size < box.height < LARGEST * size


def _is_clear_below(patch: Patch, span: Box, baseline: float) -> bool:
    """Under the top of a worn digit, or of a percent sign, there is more of it."""
    rim = 0.2 * min(span.width, span.height)
    below = patch.pixels[patch.window(Box(span.x0 + rim, (span.y1 + baseline + 1) / 2, span.x1 - rim, baseline + 1))]
    return bool(below.size and np.mean(below < patch.paper - 0.2 * patch.contrast) < 0.04)


def _with_raised(proof: Proof, patch: Patch, word: Word, own: list[Box], span: Box, size: float) -> Word | None:
    digits, confidence = _digits(proof, patch.pixels[patch.window(span.grown(1))], span)
    if not re.fullmatch(r"[-+]?\d{1,3}", digits) or confidence < 0.5:
        return None
    if span.width > len(digits) * (WIDEST * size + 1):
        return None
    if (digits == "0" and re.search("[°º%]", word.text)) or (digits in "11" and re.search("['’\"”′″]", word.text)):
        return None
    left = enclosing(glyph for glyph in own if glyph.mid_x < span.x0)
    right = enclosing(glyph for glyph in own if glyph.mid_x > span.x1)
    head = join_words(_text(proof, patch, left)).replace(" ", "")
    # A mark is easily misread at the very start of a picture, so what follows one comes from the first reading.
    rest = re.fullmatch(rf"{re.escape(head)}.{{0,{len(digits)}}}?([/.,;:)].*)", word.text)
    tail = rest[1] if rest and right else join_words(_text(proof, patch, right)).replace(" ", "")
    if re.match(r"[.,]\d|\w", tail) or re.fullmatch(r"[^\w.,;:)\]”’\"']+", head):
        return None
    # The first reading had the whole line to go by, so it stands wherever the raised digits can be found in it.
    first = word.text.replace("^", "")
    plain = first.translate(_AS_DIGITS)
    at = plain.rfind(digits, 0, len(head) + len(digits) + 1)
    if confidence < 0.8:
        return doubted(word)
    earliest = len(head) if head[-1:].isdigit() else max(0, len(head) - 1)
    if at >= earliest and not plain[at + len(digits) :][:1].isdigit():
        head, tail = first[:at], first[at + len(digits) :]
    elif head and plain.startswith(head.translate(_AS_DIGITS)[:-1]):
        confidence = min(confidence, 0.9)
    else:
        return flagged(word)
    if re.search(r"\d[-−]$", head):
        head, digits = head[:-1], "-" + digits
    text = head + digits.translate(RAISED) + tail
    return settled(text, box_of(word), confidence, word.joined or not left)


def _text(proof: Proof, patch: Patch, part: Box | None) -> tuple[Word, ...]:
    if part is None:
        return ()
    box = part.grown(1)._replace(y0=patch.box.y0, y1=patch.box.y1)
    return proof.read(patch.pixels[patch.window(box)], box)


def _digits(proof: Proof, picture: Pixels, box: Box) -> tuple[str, float]:
    """Small glyphs, read at the size of a line."""
    words = proof.read(picture, box, margin=0.2)
    return "".join(word.text for word in words).translate(_AS_DIGITS), least_confidence(words)


def _fraction(proof: Proof, word: Word) -> Word | None:
    has_sign = re.search("[¼½¾]", word.text)
    is_clear = (word.confidence or 0) > 0.99 and not re.fullmatch(r"\d+/\d", word.text)
    if not has_sign and (is_clear or len(word.text) > 6 or re.search(r"\d[.,:]\d|\d{4}|\?", word.text)):
        return None
    # In faint print the parts break up, and in heavy print they touch.
    for depth in (0.35, 0.6):
        patch = Patch(proof.pixels, box_of(word), depth)
        own = [blot for blot in patch.blots if _is_in_line(blot, patch.box)]
        for slash in own:
            if changed := _about_slash(proof, patch, word, own, slash):
                return changed
    # The recogniser knows three fractions, and gives one of them for any other.
    return flagged(word) if has_sign and (word.confidence or 0) < 0.995 else None


def _about_slash(proof: Proof, patch: Patch, word: Word, own: list[Blot], slash: Blot) -> Word | None:
    box = slash.box
    if box.height < 0.3 * patch.box.height or slash.area > 0.4 * box.width * box.height:
        return None
    small = [blot for blot in own if blot is not slash and 0.35 * box.height < blot.box.height < 0.85 * box.height]
    near = [blot for blot in small if blot.box.x_overlap(box) > -0.1 * box.height]
    above = [blot for blot in near if blot.box.mid_x < box.mid_x and blot.box.mid_y < box.mid_y - 0.1 * box.height]
    below = [blot for blot in near if blot.box.mid_x > box.mid_x and blot.box.mid_y > box.mid_y + 0.1 * box.height]
    if len(above) != 1 or len(below) != 1:
        return None
    ys, xs = np.nonzero(patch.shape(slash))
    if np.ptp(xs) == 0 or np.corrcoef(xs, ys)[0, 1] > -0.85:
        return None
    (top, top_confidence), (bottom, bottom_confidence) = (
        _digits(proof, patch.only(part)[patch.window(part[0].box.grown(1))], part[0].box) for part in (above, below)
    )
    sign = FRACTIONS.get(f"{top}/{bottom}")
    if sign is None:
        return None
    rest = [blot for blot in own if blot not in (slash, *above, *below)]
    head = _text(proof, patch, enclosing(blot.box for blot in rest if blot.box.x1 <= above[0].box.x0 + 1))
    tail = _text(proof, patch, enclosing(blot.box for blot in rest if blot.box.x0 >= below[0].box.x1 - 1))
    confidence = min(top_confidence, bottom_confidence, least_confidence(head + tail) if head + tail else 1.0)
    text = join_words(head) + sign + join_words(tail)
    return settled(text, box_of(word), confidence if confidence > 0.9 else FLAGGED, word.joined)
