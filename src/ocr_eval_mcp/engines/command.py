"""Any engine with a command line: a picture in, text out."""

import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from ocr_eval_mcp import limits
from ocr_eval_mcp.engines import process
from ocr_eval_mcp.engines.protocol import Adapter, Canvas, Probe, stamp
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.formats.transcript import parse_transcript
from ocr_eval_mcp.fs.files import decode_text
from ocr_eval_mcp.model import Line, lines_of
from ocr_eval_mcp.text.languages import parse_languages

SCRIPTS = (".py", ".sh", ".js", ".ps1", ".pl", ".rb", ".jar")
_HTML_PAGE = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)", re.IGNORECASE)
POLL_SECONDS = 0.05
# A file counts as complete once it has not grown for this long; an empty one gets longer.
SETTLE_SECONDS, EMPTY_SETTLE_SECONDS = 1.0, 5.0


class CommandEngine(Adapter):
    # {input}, {output} and {lang} are filled in. Without {output}, the text is what the program prints.
    command: tuple[str, ...] = Field(min_length=1)
    image_format: Literal["png", "tiff", "pgm", "bmp"] = "png"
    # The program's own name for each language code that it reads. Empty: it takes no language.
    languages: dict[str, str] = {}
    # A space gives each language an argument of its own.
    language_separator: str = "+"
    version_arguments: tuple[str, ...] = ()
    # The program may return before its output file is complete.
    returns_early: bool = False
    # Models or other files that decide the text. Cached pages are read again when one changes.
    depends_on: tuple[str, ...] = ()
    timeout_s: float = Field(default=120, gt=0)
    install_hint: str = ""

    @field_validator("command")
    @classmethod
    def _takes_input(cls, command: tuple[str, ...]) -> tuple[str, ...]:
        if not any("{input}" in part for part in command):
            raise ValueError("must hold {input}")
        return command

    @field_validator("languages")
    @classmethod
    def _known_codes(cls, names: dict[str, str]) -> dict[str, str]:
        return {code: name for given, name in names.items() for code in parse_languages(given)}

    def probe(self) -> Probe:
        program = process.find_program(self.command[:1])
        if program is None:
            return Probe("not_installed", hint=self.install_hint or f"Install {self.command[0]} and put it on PATH.")
        try:
            said = process.run([program, *self.version_arguments], 10) if self.version_arguments else b""
        except OcrError as error:
            return Probe("broken", hint=f"{error} {self.install_hint}".strip())
        version = re.search(r"\d+(\.\d+)+", said.decode(errors="replace"))
        # Not every file that an argument names: one may be a log, which changes with each page.
        scripts = [part for part in self.command[1:] if part.lower().endswith(SCRIPTS)]
        files = [Path(name).expanduser() for name in (*scripts, *self.depends_on)]
        return Probe("ready", version[0] if version else "", tuple(self.languages) or None, "", stamp(program, *files))

    def read(self, canvas: Canvas) -> Sequence[Line]:
        return lines_of(self.run(canvas))

    def run(self, canvas: Canvas) -> str:
        from PIL import Image

        picture, output = canvas.scratch / f"page.{self.image_format}", canvas.scratch / "page.txt"
        image = Image.fromarray(canvas.pixels)
        (image.convert("L") if self.image_format == "pgm" else image).save(picture, compress_level=1)
        output.unlink(missing_ok=True)
        deadline = time.monotonic() + self.timeout_s
        name, writes_file = Path(self.command[0]).name, any("{output}" in part for part in self.command)
        with tempfile.TemporaryFile(dir=canvas.scratch) if writes_file else nullcontext() as log:
            arguments = list(self._arguments(picture, output, canvas.languages))
            data = process.run(arguments, self.timeout_s, canvas.scratch, log=log)
        if writes_file:
            if self.returns_early and not _settles(output, deadline):
                raise process.timed_out(name, self.timeout_s, canvas.scratch)
            if not output.is_file():
                raise OcrError("engine_failed", f"{name} wrote no output.", "Check its profile, and its licence.")
            limits.require_within(
                output.stat().st_size, limits.TEXT_BYTES, name, "bytes of output", "Check its profile."
            )
            data = output.read_bytes()
        try:
            text = decode_text(data, f"The output of {name}")[0]
            # Only a whole HTML page is surely markup: a scan may well print # or **.
            return parse_transcript(text, name, reduce_markup=bool(_HTML_PAGE.match(text))).text
        except OcrError as error:
            raise OcrError("engine_failed", str(error), "Make the program write text in UTF-8.") from None

    def _arguments(self, picture: Path, output: Path, languages: Sequence[str]) -> Iterator[str]:
        names = [self.languages[code] for code in languages if code in self.languages] or [*self.languages.values()][:1]
        values = {"input": str(picture), "output": str(output), "lang": self.language_separator.join(names)}
        yield str(process.find_program(self.command[:1]) or self.command[0])
        for part in self.command[1:]:
            if part == "{lang}" and self.language_separator == " ":
                yield from names
            else:
                yield re.sub(r"\{(input|output|lang)\}", lambda match: values[match[1]], part)


def _settles(path: Path, deadline: float) -> bool:
    size, since = -1, time.monotonic()
    while (now := time.monotonic()) < deadline:
        latest = path.stat().st_size if path.exists() else -1
        if latest != size:
            size, since = latest, now
        # Three bytes may be just a byte-order mark.
        elif size >= 0 and now - since > (SETTLE_SECONDS if size > 3 else EMPTY_SETTLE_SECONDS):
            return True
        time.sleep(POLL_SECONDS)
    return False
