"""What an engine is to read, and loading its pixels."""

from __future__ import annotations

from dataclasses import dataclass

from ocr_eval_mcp.imaging import decode
from ocr_eval_mcp.imaging.page_image import PageImage
from ocr_eval_mcp.job_types import Options, PageRef
from ocr_eval_mcp.pipeline.layer import NO_LAYER, Layer


@dataclass(frozen=True)
class PageInput:
    """A whole page or, if its text layer has regions to be read, only those."""

    ref: PageRef
    options: Options
    layer: Layer = NO_LAYER

    def load(self, grey: bool = True) -> PageImage:
        ref, options = self.ref, self.options
        if not ref.is_pdf:
            return decode.load_page_image(ref.source, ref.number, grey)
        from ocr_eval_mcp.pdf import loading

        page = loading.shared_page(ref.source, options.password, ref.number)
        if not self.layer.regions:
            return loading.load_page_image(page, options.dpi, grey)
        from ocr_eval_mcp.pipeline.regions import image_of_regions

        return image_of_regions(page, self.layer, options.dpi, grey)
