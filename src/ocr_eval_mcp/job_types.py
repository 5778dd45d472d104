"""What the server sends to a worker. Light to import, unlike the code that acts on it."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ocr_eval_mcp.fs.files import Source

TextLayer = Literal["auto", "never", "always"]


@dataclass(frozen=True)
class WorkerContext:
    """What a job may use while it runs."""

    threads: int
    # Removed after the job.
    folder: Path

    @property
    def scratch(self) -> Path:
        """The folder, made. Most jobs never write there, so a full disk need not stop them."""
        with contextlib.suppress(OSError):
            self.folder.mkdir(0o700)
        return self.folder


@dataclass(frozen=True)
class Options:
    languages: tuple[str, ...] = ()
    dpi: int = 300
    preprocess: bool = False
    password: str = field(default="", repr=False)
    text_layer: TextLayer = "never"


@dataclass(frozen=True)
class PageRef:
    source: Source
    digest: str
    is_pdf: bool
    # Behind a password, so nothing read from it may be stored.
    is_secret: bool
    page_count: int
    number: int = 1
