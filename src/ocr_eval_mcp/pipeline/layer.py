"""What the text layer stage gives. Light to import, since the server passes it from job to job."""

from dataclasses import dataclass

from ocr_eval_mcp.geometry import Box, Segment
from ocr_eval_mcp.model import Line, Page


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
    # For putting the lines in order, once the regions are read.
    rules: tuple[Segment, ...] = ()


NO_LAYER = Layer()
