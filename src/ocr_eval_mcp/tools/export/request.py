"""The arguments of export_ocr."""

from typing import Literal

from pydantic import Field

from ocr_eval_mcp.tools.common.requests import Glob, Overwrite, Paths, ReadingArguments

Format = Literal["txt", "md", "csv", "json", "hocr", "alto", "pdf", "png"]


class ExportOcr(ReadingArguments):
    paths: Paths = []
    glob: Glob = ""
    output_dir: str = Field(
        description="The folder to write to. It mirrors the sources' tree, with names like a.png.ocr.txt."
    )
    formats: list[Format] = Field(
        ["txt"],
        min_length=1,
        description="md is Markdown; csv is a file for each table; pdf is searchable; png is a raster of each page.",
    )
    overwrite: Overwrite = False
