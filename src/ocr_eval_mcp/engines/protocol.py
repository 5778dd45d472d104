"""What an engine is. It knows nothing of files, caches or scheduling."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from pydantic import BaseModel, ConfigDict

from ocr_eval_mcp.model import Line

if TYPE_CHECKING:
    from ocr_eval_mcp.imaging.page_image import Pixels
    from ocr_eval_mcp.recognition.lines import DetectedLines, LineReader


@dataclass(frozen=True)
class Probe:
    status: Literal["ready", "not_installed", "broken"] = "ready"
    version: str = ""
    # Our language codes. None if the engine takes any, or cannot say.
    languages: tuple[str, ...] | None = None
    hint: str = ""
    # Whatever else decides the text, such as its models' dates. Cached pages are keyed by it.
    fingerprint: str = ""

    @property
    def available(self) -> bool:
        return self.status == "ready"

    def lacks(self, languages: Iterable[str]) -> list[str]:
        return [code for code in languages if self.languages is not None and code not in self.languages]


@dataclass(frozen=True)
class Canvas:
    """One page, ready to be read."""

    # Upright, level and grey; or, for a profile with `untouched`, as decoded.
    pixels: Pixels
    # `found.strips` are the regions of the page's lines. None for a profile with `untouched`.
    found: DetectedLines | None
    # Given or detected, and all among the probe's. May be empty.
    languages: tuple[str, ...]
    threads: int
    # A private folder that is removed after the page.
    scratch: Path
    # The built-in recogniser on those lines. What it has read already costs nothing more.
    line_reader: LineReader | None = None


class Engine(Protocol):
    """Built from a profile's options as keywords. Building and probing happen in the server, so must be light."""

    def probe(self) -> Probe: ...

    def read(self, canvas: Canvas) -> Sequence[Line]:
        """Lines with boxes in the canvas's pixels, in any order; or without boxes, in reading order."""


class Adapter(BaseModel):
    """A base for engines whose fields are their profile's options."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    def language_hint(self, missing: Sequence[str]) -> str:
        return "list_engines shows the languages of each engine."


def stamp(*paths: Path) -> str:
    """Changes when one of the files does."""
    return ";".join(f"{path}:{path.stat().st_size}:{path.stat().st_mtime_ns}" for path in paths if path.exists())
