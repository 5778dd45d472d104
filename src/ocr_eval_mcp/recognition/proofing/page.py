"""The steps from a page's recognised lines to its reading."""

from statistics import median

from ocr_eval_mcp.model import Line
from ocr_eval_mcp.recognition.lines import LineReader
from ocr_eval_mcp.recognition.proofing.amounts import with_amounts
from ocr_eval_mcp.recognition.proofing.boxes import with_boxes
from ocr_eval_mcp.recognition.proofing.currency import with_currency_signs
from ocr_eval_mcp.recognition.proofing.figures import with_figures
from ocr_eval_mcp.recognition.proofing.letter_spacing import with_spaced_words
from ocr_eval_mcp.recognition.proofing.noise import has_cjk, is_noise, without_cjk
from ocr_eval_mcp.recognition.proofing.proof import Proof, box_of
from ocr_eval_mcp.recognition.proofing.stray_ink import with_stray_ink
from ocr_eval_mcp.recognition.proofing.strikes import with_strikes
from ocr_eval_mcp.recognition.proofing.upside_down import upside_down_lines
from ocr_eval_mcp.recognition.rescoring import rescored
from ocr_eval_mcp.text.lexicon import Lexicon

# In radians. Marks are measured along the page's axes, which steeper lines do not follow.
STEEPEST = 0.1
# What a lone 1 or I gives when it is taken for a line down the page. It is read again as stray ink.
UPRIGHT_STROKES = ("一", "ー", "-", "—", "_")


def proofread(reader: LineReader, lexicon: Lexicon) -> list[Line]:
    regions = reader.found.strips
    read = dict(zip(regions, reader.read(regions), strict=True))
    turned = upside_down_lines(reader)
    is_cjk = has_cjk(read.values())
    has_stars = sum(line.text.count("*") for line in read.values()) > 2
    lines: list[Line] = []
    askew: list[Line] = []
    for region, line in (read | turned).items():
        if not region.is_level and line.text in UPRIGHT_STROKES:
            continue
        line = line if is_cjk else without_cjk(line, has_stars)
        if not is_noise(line, is_cjk):
            is_askew = region in turned or (abs(region.angle) > STEEPEST and region.aspect > 2)
            (askew if is_askew else lines).append(rescored(line, lexicon))
    heights = [box_of(word).height for line in lines for word in line.words if is_cjk or len(word.text) > 1]
    if not heights or sum(len(line.text) for line in askew) > 2 * sum(len(line.text) for line in lines):
        return lines + askew
    proof = Proof(reader.found.pixels, reader.recogniser, lexicon, median(heights), is_cjk)
    lines = with_boxes(proof, lines)
    lines = with_strikes(proof, lines)
    lines = with_stray_ink(proof, lines, askew)
    lines = with_spaced_words(proof, lines)
    lines = [with_currency_signs(with_figures(proof, line)) for line in lines]
    return with_amounts(lines) + askew
