"""Pixels into Tesseract, and its table of words back."""

from __future__ import annotations

import io
import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ocr_eval_mcp.engines import process
from ocr_eval_mcp.engines.rapid.lines import PageLines
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.imaging.sheet import Pixels, Strip, resized
from ocr_eval_mcp.languages import LANGUAGES, is_unspaced
from ocr_eval_mcp.model import Box, Line, Word

LINE_HEIGHT, LINE_MARGIN = 40, 6
WIDEST = 30_000
NOISE = 0.25
# Time follows width, so wide print is squeezed to this many line heights a character.
PITCH = 0.41
LINES_PER_PROCESS = 8
# The pool owns all parallelism; and glibc would hand memory back to the system after every line.
VARIABLES = {"OMP_THREAD_LIMIT": "1", "MALLOC_TOP_PAD_": "16000000"}
_DIRECTION_MARKS = str.maketrans("", "", "\u200e\u200f")


@dataclass(frozen=True)
class Session:
    command: tuple[str, ...]
    arguments: tuple[str, ...]
    seconds: float
    scratch: Path

    def read_page(self, pixels: Pixels, languages: Sequence[str], psm: int) -> list[Line]:
        lines = self._words([pixels], languages, ["--psm", str(psm)])
        paragraphs = [None, *(key[:3] for key in lines)]
        return [
            Line(_joined(words), key[:3] != before)
            for (key, words), before in zip(lines.items(), paragraphs, strict=False)
        ]

    def read_found(self, found: PageLines, languages: Sequence[str]) -> list[Line]:
        """Starting Tesseract is slow, so each process gets many lines, as the frames of one TIFF."""
        pixels, strips, threads = found.pixels, found.strips, found.threads
        squeeze = 1.0 if found.habits.is_cjk or not found.habits.pitch else min(1.0, PITCH / found.habits.pitch)
        count = max(1, min(threads, len(strips) // LINES_PER_PROCESS))
        with ThreadPoolExecutor(count) as pool:
            shares = pool.map(lambda n: self.read_each(pixels, strips[n::count], languages, squeeze), range(count))
            lines = {n + at * count: line for n, share in enumerate(shares) for at, line in enumerate(share)}
        return [line for _, line in sorted(lines.items()) if (line.confidence or 0) >= NOISE]

    def read_each(
        self, pixels: Pixels, strips: Sequence[Strip], languages: Sequence[str], squeeze: float = 1.0
    ) -> list[Line]:
        """One line for each strip, empty where nothing was read."""
        # Print down a margin may run either way.
        tries = [
            (at, way) for at, strip in enumerate(strips) for way in (strip, strip.reversed())[: 2 - strip.is_level]
        ]
        crops = [line_picture(pixels, way, squeeze) for _, way in tries]
        words: dict[int, list[Word]] = defaultdict(list)
        for key, found in self._words(crops, languages, ["--psm", "7", "-c", "tessedit_do_invert=0"]).items():
            strip, width = tries[key[0] - 1][1], crops[key[0] - 1].shape[1] - 2 * LINE_MARGIN
            for word in found:
                assert word.box
                start, end = (min(1, max(0, (x - LINE_MARGIN) / width)) for x in (word.box.x0, word.box.x1))
                words[key[0] - 1].append(replace(word, box=strip.box(start, end)))
        lines = [Line(())] * len(strips)
        for frame, found in words.items():
            at = tries[frame][0]
            lines[at] = max(Line(_joined(found)), lines[at], key=lambda line: line.confidence or 0)
        return lines

    def script_of(self, pixels: Pixels, strips: Sequence[Strip]) -> str:
        """Tesseract's guess at the script of these lines, or "" if it has none."""
        crops = [line_picture(pixels, strip)[:, :2000] for strip in strips]
        width = max(crop.shape[1] for crop in crops)
        sheet = np.vstack([np.pad(crop, ((0, 0), (0, width - crop.shape[1])), constant_values=255) for crop in crops])
        try:
            report = self._run([sheet], ["--psm", "0", "-l", "osd", "-c", "min_characters_to_try=10"])
        except OcrError:
            return ""
        script = re.search(r"Script: (\w+)", report)
        return {"Korean": "Hangul"}.get(script[1], script[1]) if script else ""

    def _words(
        self, pictures: Sequence[Pixels], languages: Sequence[str], options: Sequence[str]
    ) -> dict[tuple[int, ...], list[Word]]:
        """Words by frame, block, paragraph and line."""
        packs = "+".join(LANGUAGES[code].tesseract for code in languages)
        lines: dict[tuple[int, ...], list[Word]] = defaultdict(list)
        options = ["-l", packs, *options, *self.arguments, "-c", "tessedit_create_tsv=1"]
        for row in self._run(pictures, options).split("\n") if pictures else ():
            cells = row.split("\t")
            if cells[0] == "5" and (text := cells[11].translate(_DIRECTION_MARKS).strip()):
                left, top, width, height = map(int, cells[6:10])
                confidence = min(1.0, max(0.0, float(cells[10]) / 100))
                lines[tuple(map(int, cells[1:5]))].append(
                    Word(text, Box(left, top, left + width, top + height), confidence)
                )
        return lines

    def _run(self, pictures: Sequence[Pixels], options: Sequence[str]) -> str:
        first, *rest = map(Image.fromarray, pictures)
        tiff = io.BytesIO()
        first.save(tiff, "TIFF", save_all=True, append_images=rest)
        command = [*self.command, "stdin", "stdout", *options]
        output = process.run(command, self.seconds, self.scratch, tiff.getvalue(), VARIABLES)
        return output.decode(errors="replace")


def line_picture(pixels: Pixels, strip: Strip, squeeze: float = 1.0) -> Pixels:
    """A line as Tesseract reads it best: dark on light, of a fixed height, in a margin of its own paper."""
    width = min(WIDEST, max(2, round(strip.aspect * LINE_HEIGHT * squeeze)))
    crop = resized(strip.crop(pixels), width, LINE_HEIGHT)
    dark, paper, light = np.percentile(crop[::2, ::2], (3, 50, 97))
    if light - paper > 1.5 * (paper - dark) + 10:
        crop, paper = 255 - crop, 255 - paper
    framed: Pixels = cv2.copyMakeBorder(crop, *[LINE_MARGIN] * 4, cv2.BORDER_CONSTANT, value=int(paper))
    return framed


def _joined(words: list[Word]) -> tuple[Word, ...]:
    """Tesseract puts spaces between Chinese characters; print has none."""
    return tuple(
        replace(word, joined=True) if at and is_unspaced(words[at - 1].text[-1] + word.text[0]) else word
        for at, word in enumerate(words)
    )
