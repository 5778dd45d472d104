"""A page interpreted once, then drawn or searched as often as needed."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pymupdf
from pymupdf import mupdf

from ocr_eval_mcp.geometry import Affine, Box
from ocr_eval_mcp.imaging.page_image import Pixels
from ocr_eval_mcp.pdf import loading

TEXT_FLAGS = mupdf.FZ_STEXT_MEDIABOX_CLIP | mupdf.FZ_STEXT_PRESERVE_WHITESPACE | mupdf.FZ_STEXT_ACCURATE_BBOXES
# The device calls that MuPDF's text trace numbers, and the others that bear on what is drawn.
_PAINTS = ("fill_path", "stroke_path", "fill_shade", "fill_image", "fill_image_mask")
_TEXTS = ("fill_text", "stroke_text", "ignore_text")
_STATES = (
    *("clip_path", "clip_stroke_path", "clip_text", "clip_stroke_text", "clip_image_mask", "pop_clip"),
    *("begin_mask", "end_mask", "begin_group", "end_group", "begin_tile", "end_tile", "set_default_colorspaces"),
)
_RENAMED = {"end_mask": "end_mask_tr", "begin_tile": "begin_tile_tid"}


@dataclass(frozen=True)
class Drawing:
    """A display list. Its coordinates are points from the top left, and `to_shown` leads to the page as shown."""

    display_list: Any
    to_shown: Affine = field(default_factory=Affine)

    @classmethod
    def of(cls, page: Any) -> Drawing:
        with loading.interpreting(page):
            return cls(page.get_displaylist().this)

    @cached_property
    def frame(self) -> Box:
        rect = mupdf.fz_bound_display_list(self.display_list)
        return Box(rect.x0, rect.y0, rect.x1, rect.y1)

    def turned(self, turn: Affine) -> Drawing:
        frame = turn.box(self.frame)
        move = turn.then(Affine(dx=-frame.x0, dy=-frame.y0))
        turned = mupdf.FzDisplayList(mupdf.FzRect(0, 0, frame.width, frame.height))
        self._run(mupdf.fz_new_list_device(turned), move)
        return Drawing(turned, move.inverse().then(self.to_shown))

    @cached_property
    def trace(self) -> list[dict[str, Any]]:
        """As `Page.get_texttrace`: each glyph's id, and the number of the operation that paints it."""
        spans: list[dict[str, Any]] = []
        self._run(pymupdf.extra.JM_new_texttrace_device(spans))
        return spans

    def text_lines(self) -> list[dict[str, Any]]:
        """The lines of `rawdict`. A character's box is as wide as its advance and as high as its ink."""
        text_page = mupdf.FzStextPage(self.display_list, mupdf.FzStextOptions(TEXT_FLAGS))
        corrections = pymupdf.TOOLS.unset_quad_corrections()
        pymupdf.TOOLS.unset_quad_corrections(True)
        try:
            blocks = pymupdf.TextPage(text_page).extractRAWDICT()["blocks"]
        finally:
            pymupdf.TOOLS.unset_quad_corrections(corrections)
        return [line for block in blocks for line in block.get("lines", ())]

    @cached_property
    def pictures(self) -> list[Box]:
        finder = _PictureFinder()
        self._run(finder)
        return finder.boxes

    def fonts(self) -> list[tuple[str, Any, set[tuple[int, int]]]]:
        """Each font that text is filled in: its name, which others may share, itself, and its codes with their ids."""
        finder = _FontFinder()
        self._run(finder)
        found: dict[int, tuple[str, Any, set[tuple[int, int]]]] = {}
        for span, address in zip([span for span in self.trace if span["type"] == 0], finder.of_spans, strict=True):
            _, _, used = found.setdefault(address, (span["font"], finder.fonts[address], set()))
            used.update([char[:2] for char in span["chars"]])
        return list(found.values())

    def draw(
        self, box: Box, zoom: float, text: bool | Container[int] = True, grey: bool = True, turn: Affine | None = None
    ) -> Pixels:
        """The pixels of a box, which lies on the page after `turn`. `text` may number the operations to keep."""
        width, height = max(1, round(box.width * zoom)), max(1, round(box.height * zoom))
        move = (turn or Affine()).then(Affine(zoom, 0, -box.x0 * zoom, 0, zoom, -box.y0 * zoom))

        def paint(device: Any) -> None:
            if not isinstance(text, bool):
                # Nothing is culled, so that operations have the numbers that they have in the trace.
                self._run(_TextFilter(device, text), move)
                return
            if not text:
                device.m_internal.fill_text = device.m_internal.stroke_text = None
            self._run(device, move, mupdf.FzRect(0, 0, width, height))

        return painted(width, height, paint, grey)

    def _run(self, device: Any, move: Affine | None = None, within: Any = None) -> None:
        xx, xy, dx, yx, yy, dy = move or Affine()
        matrix, within = mupdf.FzMatrix(xx, yx, xy, yy, dx, dy), within or mupdf.FzRect(mupdf.fz_infinite_rect)
        mupdf.fz_run_display_list(self.display_list, device, matrix, within, mupdf.FzCookie())
        mupdf.fz_close_device(device)


def painted(width: int, height: int, paint: Callable[[Any], None], grey: bool = True) -> Pixels:
    """White pixels, after `paint` has been given a device that draws on them."""
    space = mupdf.fz_device_gray() if grey else mupdf.fz_device_rgb()
    pixmap = mupdf.fz_new_pixmap_with_bbox(space, mupdf.FzIrect(0, 0, width, height), mupdf.FzSeparations(), 0)
    mupdf.fz_clear_pixmap_with_value(pixmap, 255)
    device = mupdf.fz_new_draw_device(mupdf.FzMatrix(), pixmap)
    paint(device)
    mupdf.fz_close_device(device)
    samples = np.array(mupdf.fz_pixmap_samples_memoryview(pixmap), np.uint8)
    return samples.reshape((height, width) if grey else (height, width, 3))


class _PictureFinder(mupdf.FzDevice2):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.boxes: list[Box] = []
        self.use_virtual_fill_image()
        self.use_virtual_fill_image_mask()

    def fill_image(self, context: Any, image: Any, matrix: Any, *paint: Any) -> None:
        self.boxes.append(loading.affine(matrix).box(Box(0, 0, 1, 1)))

    fill_image_mask = fill_image


class _FontFinder(mupdf.FzDevice2):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        # Both by address.
        self.fonts: dict[int, Any] = {}
        self.of_spans: list[int] = []
        self.use_virtual_fill_text()

    def fill_text(self, context: Any, text: Any, *paint: Any) -> None:
        span = text.head
        while span:
            font = span.font
            if (address := int(font.this)) not in self.fonts:
                self.fonts[address] = mupdf.FzFont(mupdf.ll_fz_keep_font(font))
            self.of_spans.append(address)
            span = span.next


class _TextFilter(mupdf.FzDevice2):  # type: ignore[misc]
    """Passes on to another device everything but the text operations that are not wanted."""

    def __init__(self, target: Any, wanted: Container[int]) -> None:
        super().__init__()
        self.target, self.wanted, self.count = target, wanted, 0
        for name in (*_PAINTS, *_TEXTS, *_STATES):
            getattr(self, f"use_virtual_{name}")()


def _relay(name: str) -> Callable[..., Any]:
    # The extension's own functions, which take a colour as the pointer that a device is given.
    call = getattr(mupdf._mupdf, f"ll_fz_{_RENAMED.get(name, name)}")

    def relay(self: _TextFilter, context: Any, *arguments: Any) -> Any:
        number = self.count
        if name not in _STATES:
            self.count += 1
        if name in _TEXTS and number not in self.wanted:
            return None
        if name == "begin_tile":
            # Without ids the tile is never taken from MuPDF's store, which would skip its operations.
            arguments = (*arguments[:-2], 0, 0)
        return call(self.target.m_internal, *arguments)

    return relay


for _name in (*_PAINTS, *_TEXTS, *_STATES):
    setattr(_TextFilter, _name, _relay(_name))
