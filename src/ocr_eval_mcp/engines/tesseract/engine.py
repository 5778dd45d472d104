"""Finding Tesseract and its language packs, and reading a page with it."""

import os
import re
import sys
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from ocr_eval_mcp.engines import process
from ocr_eval_mcp.engines.protocol import Adapter, Canvas, Probe, stamp
from ocr_eval_mcp.engines.windows import in_program_files
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.model import Line
from ocr_eval_mcp.text.languages import LANGUAGES

if TYPE_CHECKING:
    from ocr_eval_mcp.engines.tesseract.reading import Session

USUAL_PLACES = (
    "tesseract",
    "/opt/homebrew/bin/tesseract",
    "/usr/local/bin/tesseract",
    "/opt/local/bin/tesseract",
    r"%LOCALAPPDATA%\Programs\Tesseract-OCR\tesseract.exe",
)
PROBE_SECONDS = 10


def install_command(languages: Sequence[str] = ()) -> str:
    packs = [LANGUAGES[code].tesseract for code in languages]
    if sys.platform == "win32":
        files = ", ".join(f"{pack}.traineddata" for pack in packs)
        return f"copy {files} into Tesseract's tessdata folder" if packs else "winget install UB-Mannheim.TesseractOCR"
    if sys.platform == "darwin":
        return "brew install tesseract" + (f" tesseract-lang (it has {', '.join(packs)})" if packs else "")
    return " ".join(["sudo apt install tesseract-ocr", *(f"tesseract-ocr-{pack.replace('_', '-')}" for pack in packs)])


@lru_cache(maxsize=16)
def _ask(command: tuple[str, ...], unless_changed: str) -> str:
    return process.run(command, PROBE_SECONDS).decode(errors="replace")


class Tesseract(Adapter):
    program: str = ""
    tessdata_dir: str = ""
    # A page segmentation mode makes Tesseract find the lines itself.
    psm: int | None = Field(default=None, ge=1, le=13)
    arguments: tuple[str, ...] = ()
    timeout_s: float = Field(default=240, gt=0)

    def command(self) -> tuple[str, ...]:
        usual = [*map(os.path.expandvars, USUAL_PLACES), *in_program_files("Tesseract-OCR/tesseract.exe")]
        found = process.find_program([self.program] if self.program else usual)
        if found is None:
            hint = f"Install it ({install_command()}), or set OCR_MCP_TESSERACT to its path."
            raise OcrError("engine_not_available", "Tesseract was not found.", hint)
        data = ("--tessdata-dir", str(Path(self.tessdata_dir).expanduser())) if self.tessdata_dir else ()
        return str(found), *data

    def probe(self) -> Probe:
        try:
            command = self.command()
            program, listing = stamp(Path(command[0])), (*command, "--list-langs")
            version = _ask((command[0], "--version"), program).split()[1:2]
            # Tesseract 5 names its folder, which then tells of changes without another run.
            folder = re.search(r'"(.+)"', _ask(listing, program))
            models = stamp(*sorted(Path(folder[1]).glob("*.traineddata"))) if folder else ""
            packs = (_ask if folder else _ask.__wrapped__)(listing, program + models).split()
        except OcrError as error:
            if error.problem.code == "engine_not_available":
                return Probe("not_installed", hint=error.problem.hint)
            return Probe("broken", hint=f"{error} Install it again: {install_command()}")
        languages = tuple(code for code, language in LANGUAGES.items() if language.tesseract in packs)
        if not languages:
            return Probe("broken", "".join(version), hint=f"It has no language pack: {install_command(['en'])}")
        return Probe("ready", "".join(version), languages, fingerprint=program + models)

    def language_hint(self, missing: Sequence[str]) -> str:
        return f"Install Tesseract's language pack: {install_command(missing)}"

    def session(self, scratch: Path) -> Session:
        from ocr_eval_mcp.engines.tesseract.reading import Session

        return Session(self.command(), self.arguments, self.timeout_s, scratch)

    def read(self, canvas: Canvas) -> Sequence[Line]:
        languages = canvas.languages or (self.probe().languages or ("en",))[:1]
        session = self.session(canvas.scratch)
        if canvas.line_reader is None or self.psm:
            return session.read_page(canvas.pixels, languages, self.psm or 3)
        return session.read_found(canvas.line_reader, languages)
