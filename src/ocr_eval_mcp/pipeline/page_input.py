"""What an engine is to read, and loading its pixels."""

from dataclasses import dataclass
from typing import Any

from PIL import Image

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

    @property
    def page_area(self) -> int:
        """In pixels, if only regions of the page are read."""
        return self.layer.page.width * self.layer.page.height if self.layer.page and self.layer.regions else 0

    @property
    def is_figures(self) -> bool:
        """Whether only the pictures and drawings of a page with text of its own are read."""
        return bool(self.layer.regions) and not any(region.bad_font for region in self.layer.regions)

    def pdf_page(self) -> Any:
        from ocr_eval_mcp.pdf import loading

        return loading.shared_page(self.ref.source, self.options.password, self.ref.number)

    def load(self, grey: bool = True, dpi: float | None = None) -> PageImage:
        """A PDF is rendered at the options' resolution, unless another is given."""
        if not self.ref.is_pdf:
            return decode.load_page_image(self.ref.source, self.ref.number, grey)
        from ocr_eval_mcp.pdf import loading

        dpi = dpi or self.options.dpi
        if not self.layer.regions:
            return loading.load_page_image(self.pdf_page(), dpi, grey)
        from ocr_eval_mcp.pipeline.regions import image_of_regions

        return image_of_regions(self.pdf_page(), self.layer, dpi, grey)

    def picture(self, dpi: float | None = None) -> Image.Image:
        """As a viewer shows it, to be looked at or drawn on."""
        if not self.ref.is_pdf:
            return decode.load_picture(self.ref.source, self.ref.number)
        page_image = self.load(grey=False, dpi=dpi)
        picture = Image.fromarray(page_image.pixels)
        picture.info["dpi"] = (page_image.dpi, page_image.dpi)
        return picture
