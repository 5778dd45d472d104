"""Pixels into Tesseract, and its table of words back."""

import io
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ocr_eval_mcp.engines import process
from ocr_eval_mcp.engines.tesseract.letters import restored
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.imaging.line_region import LineRegion
from ocr_eval_mcp.imaging.page_image import Pixels, resized
from ocr_eval_mcp.model import Line, Word
from ocr_eval_mcp.recognition.lines import LineReader
from ocr_eval_mcp.text.languages import LANGUAGES, LATIN_SCRIPTS, has_right_to_left

LINE_HEIGHT, LINE_MARGIN = 40, 6
WIDEST = 30_000
NOISE, PLAINLY_LATIN = 0.25, 0.85
ONE_LINE, RAW_LINE = "7", "13"
LOST_LINE = 6
# Lines come dark on light, and the search for a fixed pitch changes no word.
LINE_OPTIONS = ("-c", "tessedit_do_invert=0", "-c", "textord_all_prop=1")
# Time follows width, so wide print is squeezed to this many line heights a character.
PITCH = 0.41
LINES_PER_PROCESS = 8
# The most pixels of line that the script detector gets.
SCRIPT_SAMPLE = 2400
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
            Line(tuple(words), key[:3] != before)
            for (key, words), before in zip(lines.items(), paragraphs, strict=False)
        ]

    def read_found(self, reader: LineReader, languages: Sequence[str]) -> list[Line]:
        """Starting Tesseract is slow, so each process gets many lines, as the frames of one TIFF."""
        pitch, is_cjk, _ = reader.statistics
        jobs = []
        for regions, codes in _by_script(reader, languages):
            is_latin = not is_cjk and all(LANGUAGES[code].script == "Latin" for code in codes)
            count = max(1, min(reader.threads, len(regions) // LINES_PER_PROCESS))
            jobs += [
                (regions[n::count], codes, min(1.0, PITCH / pitch) if pitch and is_latin else 1.0) for n in range(count)
            ]
        with ThreadPoolExecutor(reader.threads) as pool:
            shares = pool.map(lambda job: zip(job[0], self.read_each(reader.found.pixels, *job), strict=True), jobs)
            lines = dict(chain.from_iterable(shares))
        kept = [lines[region] for region in reader.found.strips if (lines[region].confidence or 0) >= NOISE]
        return restored(kept, languages)

    def read_each(
        self,
        pixels: Pixels,
        regions: Sequence[LineRegion],
        languages: Sequence[str],
        squeeze: float = 1.0,
        shortest: float = LOST_LINE,
    ) -> list[Line]:
        """One line for each region. Tesseract's own line finder rejects some, which are then read without it."""
        lines = dict(zip(regions, self.read_once(pixels, regions, languages, squeeze), strict=True))
        lost = [region for region in regions if region.aspect > shortest and not lines[region].words]
        lines.update(zip(lost, self.read_once(pixels, lost, languages, squeeze, RAW_LINE), strict=True))
        return [lines[region] for region in regions]

    def read_once(
        self,
        pixels: Pixels,
        regions: Sequence[LineRegion],
        languages: Sequence[str],
        squeeze: float = 1.0,
        psm: str = ONE_LINE,
    ) -> list[Line]:
        # Print down a margin may run either way.
        tries = [
            (at, way) for at, region in enumerate(regions) for way in (region, region.reversed())[: 2 - region.is_level]
        ]
        crops = [line_picture(pixels, way, squeeze) for _, way in tries]
        words: dict[int, list[Word]] = defaultdict(list)
        for key, found in self._words(crops, languages, ["--psm", psm, *LINE_OPTIONS]).items():
            frame = key[0] - 1
            region, width = tries[frame][1], crops[frame].shape[1] - 2 * LINE_MARGIN
            boxes = [word.box for word in found if word.box]
            for word, box in zip(found, boxes, strict=True):
                # Tesseract's box for a word sometimes runs on over the words after it.
                right = min([box.x1, *(other.x0 for other in boxes if other.x0 > box.x0 + LINE_HEIGHT / 4)])
                start, end = (min(1, max(0, (x - LINE_MARGIN) / width)) for x in (box.x0, right))
                words[frame].append(replace(word, box=region.box(start, end)))
        lines = [Line(())] * len(regions)
        for frame, found in words.items():
            at = tries[frame][0]
            lines[at] = max(Line(tuple(found)), lines[at], key=lambda line: line.confidence or 0)
        return lines

    def script_of(self, pixels: Pixels, regions: Sequence[LineRegion], zoom: float) -> str:
        """Tesseract's guess at the script of these lines, or "" if it has none."""
        row = np.hstack([line_picture(pixels, region)[:, : SCRIPT_SAMPLE // 2] for region in regions])
        # It wants some dozens of letters, and takes the same ones again.
        stacked = np.tile(row, (2, math.ceil(SCRIPT_SAMPLE / 2 / row.shape[1])))[:, :SCRIPT_SAMPLE]
        stacked = resized(stacked, round(stacked.shape[1] * zoom), round(stacked.shape[0] * zoom))
        try:
            report = self._run([stacked], ["--psm", "0", "-l", "osd", "-c", "min_characters_to_try=10"])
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
        # The table splits Korean and Chinese into syllables; only the plain text tells where the spaces are.
        both = ["-c", "tessedit_create_tsv=1", "-c", "tessedit_create_txt=1", "-c", "preserve_interword_spaces=1"]
        output = self._run(pictures, ["-l", packs, *options, *self.arguments, *both]) if pictures else ""
        rows = output.translate(_DIRECTION_MARKS).replace("\f", "").splitlines()
        spaced, at = "\n".join(row for row in rows if "\t" not in row), 0
        for cells in (row.split("\t") for row in rows if row.startswith("5\t")):
            if text := cells[11].strip():
                left, top, width, height = map(int, cells[6:10])
                words, start = lines[tuple(map(int, cells[1:5]))], spaced.find(text, at)
                confidence = min(1.0, max(0.0, float(cells[10]) / 100))
                # That text lacks some of the spaces of a line that runs from right to left.
                joined = bool(words) and start == at and not has_right_to_left(words[-1].text + text)
                words.append(Word(text, Box(left, top, left + width, top + height), confidence, joined))
                at = start + len(text) if start >= 0 else at
        return lines

    def _run(self, pictures: Sequence[Pixels], options: Sequence[str]) -> str:
        first, *rest = map(Image.fromarray, pictures)
        tiff = io.BytesIO()
        first.save(tiff, "TIFF", save_all=True, append_images=rest)
        command = [*self.command, "stdin", "stdout", *options]
        output = process.run(command, self.seconds, self.scratch, tiff.getvalue(), VARIABLES)
        return output.decode(errors="replace")


def line_picture(pixels: Pixels, region: LineRegion, squeeze: float = 1.0) -> Pixels:
    """A line as Tesseract reads it best: dark on light, of a fixed height, in a margin of its own paper."""
    width = min(WIDEST, max(2, round(region.aspect * LINE_HEIGHT * squeeze)))
    crop = resized(region.crop(pixels), width, LINE_HEIGHT)
    dark, paper, light = np.percentile(crop[::2, ::2], (3, 50, 97))
    if light - paper > 1.5 * (paper - dark) + 10:
        crop, paper = 255 - crop, 255 - paper
    framed: Pixels = cv2.copyMakeBorder(crop, *[LINE_MARGIN] * 4, cv2.BORDER_CONSTANT, value=int(paper))
    return framed


def _by_script(reader: LineReader, languages: Sequence[str]) -> list[tuple[list[LineRegion], Sequence[str]]]:
    """On a mixed page, plainly Latin lines are kept from the other pack, which would put its look-alikes in them."""
    latin = [code for code in languages if LANGUAGES[code].script in LATIN_SCRIPTS]
    if len(latin) in (0, len(languages)):
        return [(reader.found.strips, languages)]
    is_plain = {
        region: not unread
        and all((word.confidence or 0) > PLAINLY_LATIN for word in line.words)
        and line.text.isascii()
        and sum(map(str.islower, line.text)) > 5
        for region, (line, unread) in zip(reader.found.strips, reader.recognise(reader.found.strips), strict=True)
    }
    return [
        ([region for region in reader.found.strips if is_plain[region] == plain], latin if plain else languages)
        for plain in (True, False)
    ]
