"""A block of lines that stands on its head on an upright page, as on a tear-off slip."""

from dataclasses import replace

from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.model import Line
from ocr_eval_mcp.recognition.lines import LineReader, strength
from ocr_eval_mcp.recognition.proofing.proof import doubted
from ocr_eval_mcp.recognition.protocol import Crop

POOR, CLEAR = 0.8, 0.9
# So many of the worst lines are tried, each for so many line heights. The rest of a block is found from those.
TRIALS, TRIAL_LENGTH = 2, 5
# In line heights.
BLOCK_STEP = 2.5


def upside_down_lines(reader: LineReader) -> dict[LineRegion, Line]:
    """The reading of each line that is upside down."""
    read = dict(zip(reader.found.strips, reader.read(reader.found.strips), strict=True))
    poor = [region for region, line in read.items() if region.is_level and _is_poor(region, line)]
    poor.sort(key=lambda region: strength(read[region]) - 2 * region.aspect)
    pending = [region for region in poor[:TRIALS] if _reads_turned(reader, region, read[region])]
    seen = set(pending)
    turned: dict[LineRegion, Line] = {}
    while pending:
        region = pending.pop()
        upright, (line,) = read[region], reader.read([region.reversed()])
        if (line.confidence or 0) < POOR or strength(line) < 0.9 * strength(upright):
            continue
        neighbours = [other for other in read if other.is_level and _are_neighbours(region, other)]
        if strength(line) < 1.2 * strength(upright):
            # Such as 1986 and 9861: the block decides, unless upright print is as near.
            if line.text == upright.text:
                continue
            to_block = min((abs(other.y - region.y) for other in turned), default=0.0)
            if any(
                _is_clearly_upright(read[other]) and abs(other.y - region.y) < 1.2 * to_block for other in neighbours
            ):
                turned[region] = Line(tuple(map(doubted, upright.words)))
                continue
        turned[region] = line
        pending += [other for other in neighbours if other not in seen]
        seen.update(neighbours)
    return turned


def _is_poor(region: LineRegion, line: Line) -> bool:
    """Print on its head gives a few unsure letters. Rules, specks and handwriting mostly give none, or too few."""
    if region.aspect < 3 or strength(line) > 0.7 * region.aspect:
        return False
    return (line.confidence or 0) < POOR and sum(char.isascii() and char.isalnum() for char in line.text) >= 3


def _reads_turned(reader: LineReader, region: LineRegion, upright: Line) -> bool:
    middle = replace(region, length=min(region.length, TRIAL_LENGTH * region.height), bend=0.0).reversed()
    line = reader.recogniser.recognise([Crop(middle.crop(reader.found.pixels), middle, 0.8)], False)[0].line
    letters = sum(map(str.isalnum, line.text))
    is_stronger = strength(line) / middle.length > 1.3 * strength(upright) / region.length
    return letters >= 4 and (line.confidence or 0) > 0.7 and is_stronger


def _is_clearly_upright(line: Line) -> bool:
    return (line.confidence or 0) > CLEAR and sum(map(str.isalpha, line.text)) > 8


def _are_neighbours(one: LineRegion, other: LineRegion) -> bool:
    gap = abs(one.x - other.x) - (one.length + other.length) / 2
    step = abs(one.y - other.y) / one.height
    return (step < 0.5 and gap < 12 * one.height) or (step < BLOCK_STEP and gap < one.height)
