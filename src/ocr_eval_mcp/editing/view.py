"""Pictures of a page: whole, in part, or with boxes drawn on it."""

from collections.abc import Sequence
from dataclasses import replace

from PIL import Image, ImageDraw, ImageFont

from ocr_eval_mcp import limits
from ocr_eval_mcp.editing.images import RED, saved
from ocr_eval_mcp.editing.marks import within_page
from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.job_types import Options, PageRef
from ocr_eval_mcp.pipeline.page_input import PageInput

LONGEST_SIDE, SHORTEST_VIEW, LARGEST_ZOOM = 1560, 600, 4
JPEG_QUALITIES = (85, 70, 50, 30, 15, 5)


def encoded(picture: Image.Image, room: float = limits.PICTURE_BYTES) -> bytes:
    """As a PNG if that fits in `room` bytes, else as the best JPEG that does."""
    data = saved(picture, "PNG", compress_level=2)
    for quality in JPEG_QUALITIES:
        if len(data) <= room:
            break
        data = saved(picture, "JPEG", quality=quality)
    return data


def fitted(picture: Image.Image) -> Image.Image:
    """At a size that a vision model takes in whole, and can still read."""
    longest = max(picture.size)
    zoom = min(LONGEST_SIDE / longest, max(1, min(LARGEST_ZOOM, SHORTEST_VIEW // longest)))
    size = (max(1, round(picture.width * zoom)), max(1, round(picture.height * zoom)))
    return picture.convert("L" if picture.mode == "1" else picture.mode).resize(
        size, Image.Resampling.LANCZOS, reducing_gap=2
    )


def page_sizes(ref: PageRef, options: Options, numbers: Sequence[int]) -> list[tuple[int, int]]:
    return [PageInput(replace(ref, number=number), options).picture().size for number in numbers]


def raster(ref: PageRef, options: Options) -> bytes:
    picture = PageInput(ref, options).picture()
    return saved(picture, "PNG", compress_level=1, dpi=picture.info.get("dpi"))


def view(
    ref: PageRef,
    options: Options,
    region: Sequence[int],
    boxes: Sequence[tuple[str, Sequence[int]]],
) -> tuple[bytes, tuple[int, int], list[int], float]:
    """The picture, the page's size, the part shown, and the picture's scale. Each box comes with its label."""
    page = PageInput(ref, options).picture()
    shown = within_page(region or (0, 0, *page.size), *page.size)
    picture = fitted(page.crop(shown))
    zoom = picture.width / (shown[2] - shown[0])
    picture = picture.convert("RGB") if boxes else picture
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(13)
    for label, edges in boxes:
        box = Box(*((edge - origin) * zoom for edge, origin in zip(edges, shown[:2] * 2, strict=True))).grown(1)
        pen.rectangle(box, outline=RED, width=2)
        pen.text(box[:2], label, RED, font, "lb", stroke_width=2, stroke_fill="white")
    return encoded(picture), page.size, list(shown), zoom


def illustrate(ref: PageRef, options: Options, regions: Sequence[Sequence[int]]) -> tuple[bytes, list[bytes]]:
    """For the report: the page as a JPEG, and each region at full resolution."""
    page = PageInput(ref, options).picture()
    page = page.convert("L") if page.mode == "1" else page

    def crop(box: Box) -> bytes:
        x0, y0, x1, y1 = box.grown(max(2, min(box.width, box.height) / 4))
        part = page.crop((max(0, x0), max(0, y0), min(page.width, x1), min(page.height, y1)))
        part.thumbnail((640, 200))
        return saved(part, "JPEG", quality=80)

    return saved(fitted(page), "JPEG", quality=70), [crop(Box(*region)) for region in regions]
