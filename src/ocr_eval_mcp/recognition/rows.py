"""The recogniser's input: long lines cut, and short ones set side by side, into rows of a few widths.

The first row of each width costs a compilation, and each change of width costs as much as reading two words.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from ocr_eval_mcp.imaging.page_image import Pixels, ground_level, resized
from ocr_eval_mcp.recognition.protocol import Crop

# Widths are those of a line that is HEIGHT high. Clear print reads as well with fewer rows of pixels, which is faster.
HEIGHT, PIXEL_ROWS = 48, 40
# The share of a crop's height, at its top and at its foot, that is only margin.
MARGIN = 0.05
# The pixels that make one frame, and the frames between two pieces.
FRAME, GAP = 8, 2
# In frames. A row is stretched to the nearest.
WIDTHS = np.unique(np.round(6 * 1.13 ** np.arange(30)).astype(int))
# A longer row would be a little faster, but its lines would be read less well for their company.
FULL_ROW = 72
SHORTEST_PIECE, LONGEST_PIECE = 6, 181
# Each shape holds 2 MB for good, so the few rows that are shorter than this all have the full height.
SHORT_ROW = 50


@dataclass(frozen=True, eq=False)
class Piece:
    """Columns of a crop, and the number of frames that would suit them."""

    pixels: Pixels
    start: int
    end: int
    frames: float
    is_hard: bool


def pieces_of(crop: Crop) -> list[Piece]:
    zoom = crop.squeeze * HEIGHT / crop.pixels.shape[0] / FRAME
    margin = 0 if crop.is_hard else round(MARGIN * len(crop.pixels))
    pixels = crop.pixels[margin : len(crop.pixels) - margin]
    return [
        Piece(pixels[:, start:end], start, end, max(SHORTEST_PIECE, (end - start) * zoom), crop.is_hard)
        for start, end in pairwise(_cuts(crop.pixels, LONGEST_PIECE / zoom))
    ]


def packed(pieces: Sequence[Piece]) -> list[list[Piece]]:
    """By first fit, and widest first."""
    rows: list[list[Piece]] = []
    room: list[float] = []
    pieces = sorted(pieces, key=lambda piece: -piece.frames)
    for piece in (piece for piece in pieces if not piece.is_hard):
        at = next((at for at, free in enumerate(room) if piece.frames <= free), len(rows))
        if at == len(rows):
            rows.append([])
            room.append(FULL_ROW)
        rows[at].append(piece)
        room[at] -= piece.frames + GAP
    return [rows[at] for at in np.argsort(room, kind="stable")] + [[piece] for piece in pieces if piece.is_hard]


def side_by_side(row: Sequence[Piece]) -> tuple[Pixels, list[slice]]:
    """The row's picture, and each piece's frames in it."""
    wanted, gaps = [piece.frames for piece in row], GAP * (len(row) - 1)
    width = int(WIDTHS[np.abs(np.log(WIDTHS / (sum(wanted) + gaps))).argmin()])
    edges = [round(edge * (width - gaps) / sum(wanted)) for edge in accumulate(wanted, initial=0.0)]
    places = [slice(start + GAP * at, end + GAP * at) for at, (start, end) in enumerate(pairwise(edges))]
    pixels = np.empty((HEIGHT if row[0].is_hard or width < SHORT_ROW else PIXEL_ROWS, FRAME * width), np.uint8)
    for piece, place in zip(row, places, strict=True):
        start, end, reach = FRAME * place.start, FRAME * place.stop, FRAME * GAP // 2
        picture = resized(piece.pixels, end - start, len(pixels))
        if gaps:
            pixels[:, max(0, start - reach) : end + reach] = ground_level(picture[::4, ::4])
        pixels[:, start:end] = picture
    return pixels, places


def ink_by_column(crop: Pixels) -> NDArray[np.float32]:
    """How far each column strays from the paper, leaving out the edges where neighbouring lines reach in."""
    edge = crop.shape[0] // 6
    band = crop[edge : crop.shape[0] - edge]
    paper = np.median(band[::2, ::4])
    ink: NDArray[np.float32] = np.maximum(band.max(axis=0) - paper, paper - band.min(axis=0)).astype(np.float32)
    return ink


def _cuts(crop: Pixels, longest: float) -> list[int]:
    """Columns at which to cut an overlong line, each in the widest gap near an even share."""
    height, width = crop.shape
    count = math.ceil(width / longest)
    if count < 2:
        return [0, width]
    ink = np.convolve(ink_by_column(crop), np.hanning(max(3, height // 2)), "same")
    reach = max(1, width // count // 5)
    shares = (width * n // count for n in range(1, count))
    return [0, *(at - reach + int(ink[at - reach : at + reach].argmin()) for at in shares), width]
