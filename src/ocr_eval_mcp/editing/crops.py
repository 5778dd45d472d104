"""Pictures for a review: words in their line, upright and all of one size, and sheets of them with numbers."""

import io
import math
from collections.abc import Iterator, Sequence

from PIL import Image, ImageDraw, ImageFont

from ocr_eval_mcp.editing.images import RED, saved
from ocr_eval_mcp.editing.marks import Window
from ocr_eval_mcp.editing.view import LONGEST_SIDE, encoded
from ocr_eval_mcp.geometry import Affine, Box
from ocr_eval_mcp.job_types import Options, PageRef
from ocr_eval_mcp.pipeline.page_input import PageInput

# In pixels. A crop is drawn with its words this high, unless it would then be longer than a sheet.
WORD_HEIGHT, LABEL_WIDTH, GAP = 40, 56, 10
SHEET_WIDTH = 1400
LONGEST_CROP = SHEET_WIDTH - LABEL_WIDTH - 2 * GAP
LEGIBLE_QUALITY = 50
BLUE = (20, 60, 150)


def crops(ref: PageRef, options: Options, windows: Sequence[Window]) -> list[bytes]:
    page = PageInput(ref, options).picture().convert("RGB")
    return [saved(_crop(page, window), "JPEG", quality=85) for window in windows]


def _crop(page: Image.Image, window: Window) -> Image.Image:
    shown = window.shown
    from_crop = Affine(dx=shown.x0, dy=shown.y0).then(window.to_shares).then(Affine(xx=page.width, yy=page.height))
    size = (math.ceil(shown.width), math.ceil(shown.height))
    crop = page.transform(size, Image.Transform.AFFINE, from_crop, Image.Resampling.BICUBIC, fillcolor="white")
    zoom = min(WORD_HEIGHT / max(1, min(window.words.height, window.letter_height)), LONGEST_CROP / max(size))
    crop = crop.resize((max(1, round(size[0] * zoom)), max(1, round(size[1] * zoom))), Image.Resampling.LANCZOS)
    words = Box(*((edge - origin) * zoom for edge, origin in zip(window.words, shown[:2] * 2, strict=True)))
    # Thin and clear of the box, since a point or a minus may lie at its very edge.
    frame = Image.new("RGBA", crop.size)
    ImageDraw.Draw(frame).rectangle(words.grown(4), outline=(*RED, 170), width=2)
    crop.paste(frame, mask=frame)
    return crop


def sheets(pictures: Sequence[bytes], room: float) -> tuple[list[bytes], int]:
    """The crops, numbered from 1, and how many of them fit legibly in `room` bytes.

    There is a second sheet only if a model would have to shrink the first.
    """
    layouts = list(_laid_out([Image.open(io.BytesIO(data)) for data in pictures]))
    if len(layouts) == 1:
        return [encoded(_sheet(layouts[0]))], len(pictures)
    drawn: list[bytes] = []
    count = 0
    for placed in layouts:
        sheet = _sheet(placed)
        data = saved(sheet, "JPEG", quality=LEGIBLE_QUALITY, optimize=True)
        if len(data) > room:
            return (drawn, count) if drawn else ([encoded(sheet)], len(placed))
        drawn.append(data)
        room, count = room - len(data), count + len(placed)
    return drawn, count


Placed = list[tuple[int, Image.Image, int, int]]


def _laid_out(pictures: Sequence[Image.Image]) -> Iterator[Placed]:
    """In rows of two, or of one for a long crop."""
    placed: Placed = []
    x, y, bottom, middle = GAP, GAP, 0, SHEET_WIDTH // 2
    for number, picture in enumerate(pictures, 1):
        if x + LABEL_WIDTH + picture.width + GAP > SHEET_WIDTH:
            x, y = GAP, bottom + GAP
        if placed and y + picture.height + GAP > LONGEST_SIDE:
            yield placed
            placed, x, y, bottom = [], GAP, GAP, 0
        placed.append((number, picture, x, y))
        bottom = max(bottom, y + picture.height)
        x = middle if x + LABEL_WIDTH + picture.width + GAP <= middle else SHEET_WIDTH
    if placed:
        yield placed


def _sheet(placed: Placed) -> Image.Image:
    width = max(x + LABEL_WIDTH + picture.width for _, picture, x, _ in placed)
    height = max(y + picture.height for _, picture, _, y in placed)
    sheet = Image.new("RGB", (width + GAP, height + GAP), (205, 210, 220))
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(26)
    for number, picture, x, y in placed:
        pen.rectangle((x, y, x + LABEL_WIDTH - 1, y + picture.height - 1), fill=BLUE)
        pen.text((x + LABEL_WIDTH / 2, y + picture.height / 2), str(number), "white", font, "mm")
        sheet.paste(picture, (x + LABEL_WIDTH, y))
    return sheet
