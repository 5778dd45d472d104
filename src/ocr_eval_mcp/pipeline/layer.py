"""What the text layer stage gives. Light to import, since the server routes by it."""

from __future__ import annotations

from dataclasses import dataclass

from ocr_eval_mcp.job_types import Options
from ocr_eval_mcp.model import Affine, Box, Line, Page


@dataclass(frozen=True)
class Region:
    """A part of the upright page, in points, that only OCR can read."""

    box: Box
    # It holds text whose font has no true map. Otherwise it holds a picture or outlines, and is drawn without text.
    bad_font: bool = False


@dataclass(frozen=True)
class Layer:
    """A page's own text and the regions still to be read; or no page, if all of it has to be OCRed."""

    page: Page | None = None
    regions: tuple[Region, ...] = ()
    # While there are regions, the page's lines are in no order, and these are to follow them.
    watermarks: tuple[Line, ...] = ()
    # Why a page with text of its own has to be OCRed whole.
    refusal: str = ""


@dataclass(frozen=True)
class RegionOptions(Options):
    """Makes an engine read these regions instead of the page."""

    regions: tuple[Region, ...] = ()
    # From the page as shown to the upright one, in points.
    upright: Affine = Affine()  # noqa: RUF009
