"""Laying the stream out on square pages, and drawing them."""

import io
import math
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from ocr_eval_mcp import limits
from ocr_eval_mcp.imaging.page_image import Pixels
from ocr_eval_mcp.optical.costs import PackedPage
from ocr_eval_mcp.optical.stream import BANNER, COLOURS, ESCAPE, INDENT, NUMBER, ascii_name, pack, tinted
from ocr_eval_mcp.pdf.fonts import bold_monospace

# A multiple of the patches and tiles by which models count.
SIDE, SMALLEST_SIDE, SIDE_STEP = 1536, 320, 32
CELL_WIDTH, CELL_HEIGHT = 5, 8
HEADER_CELLS = 190
SHADES = 8
FEWER_SHADES = (0, 0, 2, 2, 5, 5, 7, 7)
# Paper and ink for plain text, and then for each of the stream's colours.
INKS = (
    ("white", "black"),
    ("#ffdede", "#b00000"),
    ("#d4e4ff", "#0020b0"),
    ("#d4f5d4", "#005a00"),
    ("#ffe680", "black"),
)
LEGEND = (
    tinted("red", NUMBER) + "=line number " + tinted("blue", INDENT) + "=leading spaces "
    + tinted("green", ESCAPE) + "=t tab,r CR,uHEX code point " + tinted("yellow", BANNER) + "=file"
)  # fmt: skip


@cache
def drawable() -> frozenset[str]:
    chars = bold_monospace().characters
    return frozenset(char for char in chars if char == " " or unicodedata.category(char)[0] in "LNPS")


@cache
def _glyph(cell: str) -> Pixels:
    """The cell's pixels, as indices into the palette."""
    colour = 1 + (ord(cell) - COLOURS[0]) // 0x80 if cell not in drawable() else 0
    # The face is drawn large, from ascender to descender, and squeezed into the cell.
    canvas = Image.new("L", (60, 86))
    ImageDraw.Draw(canvas).text((0, 67), chr(ord(cell) % 0x80) if colour else cell, 255, _large_font(), "ls")
    cover = np.asarray(canvas.resize((CELL_WIDTH, CELL_HEIGHT), Image.Resampling.BOX)) / 255
    shades: Pixels = np.round(np.clip(1.35 * cover - 0.08, 0, 1) * (SHADES - 1)).astype(np.uint8) + colour * SHADES
    return shades


@cache
def _large_font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(io.BytesIO(bold_monospace().data), 100, layout_engine=ImageFont.Layout.BASIC)


def _room(side: int) -> tuple[int, int]:
    """The cells of the header, which fills whole rows, and those left for the text."""
    columns, rows = side // CELL_WIDTH, side // CELL_HEIGHT
    header = math.ceil(HEADER_CELLS / columns) * columns
    return header, columns * rows - header


@dataclass
class Book:
    """Some files, one after another."""

    files: Sequence[tuple[str, str]]

    def __post_init__(self) -> None:
        packed = [pack(name, text, drawable()) for name, text in self.files]
        self._source_lines = [
            (name, max(1, line))
            for (name, _), pieces in zip(self.files, packed, strict=True)
            for line in range(len(pieces))
        ]
        pieces = [piece for pieces in packed for piece in pieces]
        self._starts = [0, *accumulate(map(len, pieces))]
        self._stream = "".join(pieces)

    def packed_pages(self) -> list[PackedPage]:
        full = _room(SIDE)[1]
        packed_pages: list[PackedPage] = []
        for start in range(0, len(self._stream), full):
            size = min(full, len(self._stream) - start)
            side = next(side for side in range(SMALLEST_SIDE, SIDE + 1, SIDE_STEP) if _room(side)[1] >= size)
            first, last = (self._source_lines[bisect_right(self._starts, at) - 1] for at in (start, start + size - 1))
            packed_pages.append(PackedPage(len(packed_pages) + 1, side, *first, *last))
        return packed_pages

    def draw(self, packed_page: PackedPage, count: int) -> bytes:
        header_size, size = _room(packed_page.side)
        name = ascii_name(packed_page.first_file)[-60:]
        header = (
            tinted(f" {name} from line {packed_page.first_line}, page {packed_page.page}/{count} ", BANNER)
            + " "
            + LEGEND
        )
        start = (packed_page.page - 1) * _room(SIDE)[1]
        cells = header[:header_size].ljust(header_size) + self._stream[start : start + size].ljust(size)
        codes, grid = np.unique(np.frombuffer(cells.encode("utf-32-le"), np.uint32), return_inverse=True)
        glyphs = np.stack([_glyph(chr(code)) for code in codes])[grid.reshape(packed_page.side // CELL_HEIGHT, -1)]
        pixels = glyphs.transpose(0, 2, 1, 3).reshape(packed_page.side, -1)
        pixels = np.pad(pixels, ((0, 0), (0, packed_page.side - pixels.shape[1])))
        data = _png(pixels)
        if len(data) > limits.PICTURE_BYTES:
            # Only a page of random characters packs this badly, and with fewer shades even that fits in a reply.
            data = _png(pixels - pixels % SHADES + np.array(FEWER_SHADES, np.uint8)[pixels % SHADES])
        return data


def _png(pixels: Pixels) -> bytes:
    picture = Image.fromarray(pixels)
    picture.putpalette(_palette())
    data = io.BytesIO()
    picture.save(data, "PNG")
    return data.getvalue()


def _palette() -> bytes:
    ramps = (np.linspace(ImageColor.getrgb(paper), ImageColor.getrgb(ink), SHADES) for paper, ink in INKS)
    return np.concatenate(list(ramps)).round().astype(np.uint8).tobytes()


def pack_pages(
    files: Sequence[tuple[str, str]], first: int, count: int, room: float
) -> tuple[list[PackedPage], list[bytes]]:
    """Every page's place, and the pictures of up to `count` of them: as many as fit in `room` bytes."""
    book = Book(files)
    packed_pages = book.packed_pages()
    pictures: list[bytes] = []
    for packed_page in packed_pages[first : first + count]:
        picture = book.draw(packed_page, len(packed_pages))
        room -= len(picture)
        if pictures and room < 0:
            break
        pictures.append(picture)
    return packed_pages, pictures
