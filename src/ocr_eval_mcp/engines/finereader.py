"""ABBYY FineReader's three command lines, on the general command adapter."""

import secrets
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import platformdirs
from pydantic import Field

from ocr_eval_mcp.engines import process
from ocr_eval_mcp.engines.command import POLL_SECONDS, CommandEngine
from ocr_eval_mcp.engines.protocol import Adapter, Canvas, Probe
from ocr_eval_mcp.engines.windows import in_program_files
from ocr_eval_mcp.model import Line, lines_of
from ocr_eval_mcp.text.languages import LANGUAGES

ON_PATH = ("FineReaderOCR", "FineCmd", "abbyyocr11")
ON_WINDOWS = ("ABBYY FineReader 16/FineReaderOCR.exe", "ABBYY FineReader 15/FineCmd.exe")
NAMES = {code: language.finereader for code, language in LANGUAGES.items() if language.finereader}
INSTALL_HINT = "FineReader is sold by ABBYY. If you own it, set OCR_MCP_FINEREADER to its command-line program."


class FineReader(Adapter):
    program: str = ""
    clipboard: bool = False
    timeout_s: float = Field(default=240, gt=0)

    def _engine(self) -> CommandEngine:
        found = process.find_program([self.program] if self.program else [*ON_PATH, *in_program_files(*ON_WINDOWS)])
        program = str(found or self.program or ON_PATH[0])
        name = Path(program).name.lower()
        is_desktop = not name.startswith("abbyyocr")
        if is_desktop:
            target = ("/send", "Clipboard") if self.clipboard else ("/out", "{output}")
            arguments = ("{input}", "/lang", "{lang}", *target, *(("/quit",) if name.startswith("finecmd") else ()))
        else:
            arguments = (
                "-rl",
                "{lang}",
                "-if",
                "{input}",
                "-f",
                "TextUnicodeDefaults",
                "-tet",
                "UTF8",
                "-of",
                "{output}",
            )
        return CommandEngine(
            command=(program, *arguments),
            languages=NAMES,
            language_separator=" " if is_desktop else ",",
            returns_early=is_desktop,
            timeout_s=self.timeout_s,
            install_hint=INSTALL_HINT,
        )

    def probe(self) -> Probe:
        probe = self._engine().probe()
        return replace(probe, hint=probe.hint or "The program was found; only reading a page proves its licence.")

    def read(self, canvas: Canvas) -> Sequence[Line]:
        from filelock import FileLock

        engine = self._engine()
        # The desktop editions take one job at a time, from whichever process it comes.
        lock = platformdirs.user_state_path("ocr-eval-mcp") / "finereader.lock"
        with FileLock(lock) if engine.returns_early else nullcontext():
            return lines_of(self._by_clipboard(engine, canvas) if "Clipboard" in engine.command else engine.run(canvas))

    def _by_clipboard(self, engine: CommandEngine, canvas: Canvas) -> str:
        import pyperclip

        kept, placeholder = pyperclip.paste(), f"ocr-eval-mcp is waiting for FineReader ({secrets.token_hex(4)})"
        deadline = time.monotonic() + self.timeout_s
        try:
            pyperclip.copy(placeholder)
            engine.run(canvas)
            while (text := str(pyperclip.paste())) in (placeholder, ""):
                if time.monotonic() > deadline:
                    raise process.timed_out("FineReader", self.timeout_s, canvas.scratch)
                time.sleep(POLL_SECONDS)
            return text
        finally:
            pyperclip.copy(kept)
