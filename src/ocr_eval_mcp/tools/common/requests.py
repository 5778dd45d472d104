"""Arguments that several tools share, defined once."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from ocr_eval_mcp.job_types import Options, TextLayer
from ocr_eval_mcp.settings import Settings
from ocr_eval_mcp.text.languages import parse_languages

Detail = Annotated[
    Literal["summary", "text", "lines", "words"],
    Field(description="summary: figures only. text: the text. lines: adds lines with boxes. words: adds their words."),
]
Cursor = Annotated[str, Field(description="next_cursor of the last reply, with all other arguments unchanged.")]
Paths = Annotated[list[str], Field(description="Files and folders. Folders are searched recursively.")]
Glob = Annotated[str, Field(description="A pattern such as /scans/**/*.pdf, instead of paths or beside them.")]
Find = Annotated[
    str,
    Field(
        max_length=500,
        description="Return only lines with these words, and their neighbours. Case and small OCR errors are "
        "tolerated. Put | between alternatives.",
    ),
]
EngineName = Annotated[
    str,
    Field(
        description=(
            "auto, rapidocr, tesseract, finereader, consensus (all fused: slower, "
            "fewest errors) or a name from list_engines."
        )
    ),
]
Readings = Annotated[
    list[str],
    Field(
        max_length=50,
        description="Other systems' text, Markdown, HTML, hOCR, ALTO or PAGE: a file or folder for each system. "
        "Files pair by name: x.png with x.md, x.txt or x.gpt.md.",
    ),
]
Overwrite = Annotated[bool, Field(description="Replace output files that exist. A source is never replaced.")]
Pages = Annotated[str, Field(max_length=10_000, description="all, or page numbers from 1, such as 1-3,5,9-")]


class Request(BaseModel):
    # Models often write a page number without its quotes.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)


class PictureArguments(Request):
    dpi: int = Field(300, ge=36, le=1200, description="The resolution at which PDF pages are rendered.")
    password: str = Field("", repr=False, description="For an encrypted PDF.")


class OcrArguments(PictureArguments):
    lang: str = Field("auto", max_length=200, description="auto, or ISO 639-1 codes joined by +, such as de+en.")
    preprocess: bool = Field(
        False, description="Denoise, even out the lighting and deskew first. For grainy or shadowed pages."
    )
    cursor: Cursor = ""

    def options(self, settings: Settings) -> Options:
        lang = self.lang if "lang" in self.model_fields_set and self.lang else settings.lang
        return Options(parse_languages(lang), self.dpi, self.preprocess, self.password)


class OnePageArguments(OcrArguments):
    engine: EngineName = "auto"
    text_layer: TextLayer = Field(
        "auto",
        description="auto: use a PDF's own text where it is verified to be what the page shows, and OCR the rest. "
        "always: its own text, unchecked, even if hidden. never: always OCR.",
    )


class ReadingArguments(OnePageArguments):
    pages: Pages = "all"
