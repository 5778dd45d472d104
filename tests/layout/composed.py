"""Pages composed at random as word boxes and rules, with the faults of a line detector and the right order."""

import random
from dataclasses import dataclass, field
from itertools import cycle, islice, pairwise

import cv2
import numpy as np
import pymupdf

from fixtures.drawing import PROSE
from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.layout.rules import Picture
from ocr_eval_mcp.model import Line, Word

WIDTH, HEIGHT, MARGIN, SIZE = 1000, 1400, 50, 14
FONT = pymupdf.Font("tiro")
WIDTHS = {char: FONT.glyph_advance(ord(char)) for char in map(chr, range(32, 127))}
CAPTIONS = ("The old quay at dawn, seen from the tower of the church. Photograph by the keeper.", "Barges at rest.")
HEADLINE = "A Long and Busy Season Comes to Its End at the Old Harbour"
SIDE_BAR = "Key facts: the harbour was founded in 1821 and has two quays, one crane and a lighthouse open all year."
TABLE = (("Barges", "24", "1,250.00"), ("Ferries", "365", "980.50"), ("Wrecks", "12", "75.25"))


def measure(text, size):
    return size * sum(map(WIDTHS.get, text))


@dataclass
class Composed:
    seed: int
    lines: list = field(default_factory=list)
    rules: list = field(default_factory=list)
    # The words that have one right order, and the captions and side bars, which may stand between any two sentences.
    body: list = field(default_factory=list)
    asides: list = field(default_factory=list)
    features: set = field(default_factory=set)

    def __post_init__(self):
        self.random = random.Random(self.seed)
        self.sentences = islice(cycle(PROSE), self.random.randrange(len(PROSE)), None)
        self.is_justified, self.leading = self.chance(0.6), self.random.uniform(1.15, 1.45) * SIZE
        self.is_indented = self.chance(0.6)
        y = MARGIN
        if self.chance(0.5):
            self.body += self.set(["Harbour", "Gazette"], MARGIN, y, 11) + self.set(["Page", "14"], 900, y, 11)
            y += 45
        count = self.random.choice((1, 1, 2, 2, 3))
        for number in range(count):
            y = self.section(y, y + (HEIGHT - 100 - y) / (count - number) - 40, number)
        if self.chance(0.5):
            self.body += self.set(["27"], self.random.choice((MARGIN, 493, 930)), HEIGHT - 35, 11)
        self.spoil()

    def chance(self, share, feature=None):
        happens = self.random.random() < share
        if happens and feature:
            self.features.add(feature)
        return happens

    def set(self, texts, x, y, size, width=None):
        space = measure(" ", size)
        if width and len(texts) > 1:
            space = min(4 * space, (width - measure("".join(texts), size)) / (len(texts) - 1))
        words = []
        for text in texts:
            words.append(Word(text, Box(x, y - 0.6 * size, x + measure(text, size), y + 0.6 * size)))
            x = words[-1].box.x1 + space
        self.lines.append(words)
        return words

    def take(self, pending, width, size):
        texts = [pending.pop(0)]
        while pending and measure(" ".join([*texts, pending[0]]), size) <= width:
            texts.append(pending.pop(0))
        return texts

    def aside(self, text, box, size):
        pending, y, words = text.split(), box.y0 + size, []
        while pending:
            words += self.set(self.take(pending, box.width, size), box.x0, y, size)
            y += 1.25 * size
        self.asides.append(words)
        return y

    def section(self, y, bottom, number):
        count = self.random.choice((2, 2, 3, 3, 4))
        gutter = self.random.choice((10, 14, 22, 36))
        width = (WIDTH - 2 * MARGIN - gutter * (count - 1)) / count
        if number and self.chance(0.6, "rule across"):
            self.rules.append((MARGIN, y - 18, WIDTH - MARGIN, y - 18))
        elif number or self.chance(0.6):
            self.body += self.set(HEADLINE.split(), (WIDTH - measure(HEADLINE, 30)) / 2, y + 10, 30)
            y += 55
        if bottom - y > 500 and self.chance(0.2, "table"):
            for row in TABLE:
                for x, text in zip((200, 480, 720), row, strict=True):
                    self.body += self.set([text], x, y, SIZE)
                y += 22
            y += 30
        starts = [MARGIN + at * (width + gutter) for at in range(count)]
        hole = self.hole(starts, width, y, bottom) if bottom - y > 380 else None
        if not hole and self.chance(0.4, "rules down"):
            self.rules += [(x - gutter / 2, y - 8, x - gutter / 2, bottom) for x in starts[1:]]
        self.flow(starts, width, y, bottom, hole)
        return bottom + 40

    def hole(self, starts, width, top, bottom):
        """A picture or a side bar that the text keeps clear of."""
        at = self.random.randrange(len(starts) - 1)
        y = self.random.choice((top - 8, self.random.uniform(top + 70, bottom - 300), bottom - 215))
        kind = self.random.choice((None, "in a column", "across a gutter", "over two columns", "inset", "side bar"))
        if kind is None or (kind in ("inset", "across a gutter", "side bar") and width < 270):
            return None
        self.features.add(kind)
        x0, x1 = {
            "in a column": (starts[at + 1], starts[at + 1] + width),
            "across a gutter": (starts[at] + 0.6 * width, starts[at + 1] + 0.4 * width),
            "over two columns": (starts[at], starts[at + 1] + width),
            "inset": (starts[at + 1], starts[at + 1] + 0.42 * width),
            "side bar": (starts[at] + 0.58 * width, starts[at] + width),
        }[kind]
        if kind == "side bar":
            self.aside(SIDE_BAR, Box(x0, y + 10, x1, 0), 11)
            return Box(x0 - 16, y, x1 + 4, y + 160)
        self.rules += [(x0, y, x1, y), (x0, y + 140, x1, y + 140), (x0, y, x0, y + 140), (x1, y, x1, y + 140)]
        end = self.aside(self.random.choice(CAPTIONS), Box(x0, y + 146, x1, 0), 11) if self.chance(0.8) else y + 140
        return Box(x0 - 9.9, y - 10, x1 + 9.9, max(end + 14, y + 150))

    def flow(self, starts, width, top, bottom, hole):
        slots = []
        for start in starts:
            for y in np.arange(top, bottom - 5, self.leading):
                x0, x1 = start, start + width
                if hole and hole.y0 <= y <= hole.y1 and hole.x0 < x1 and x0 < hole.x1:
                    x0, x1 = (x0, hole.x0 - 4) if hole.x0 > x0 else (hole.x1 + 4, x1)
                if x1 - x0 > 100:
                    slots.append((x0, x1, float(y)))
        pending = []
        for at, (x0, x1, y) in enumerate(slots):
            if not pending:
                if len(slots) - at < 9:
                    return
                if not self.is_indented and at and slots[at - 1][2] < y and self.body[-1].box.mid_y == slots[at - 1][2]:
                    continue
                most = min(4, (len(slots) - at) // 8)
                pending = " ".join(islice(self.sentences, self.random.randint(1, most))).split()
                x0 += SIZE * 1.2 * self.is_indented
            texts = self.take(pending, x1 - x0, SIZE)
            self.body += self.set(texts, x0, y, SIZE, x1 - x0 if self.is_justified and pending else None)

    def spoil(self):
        """Runs some lines into their neighbours, and breaks others at a space."""
        share = self.random.choice((0, 0, 0.05, 0.3, 1))
        rows = {}
        for words in self.lines:
            rows.setdefault(words[0].box.y0, []).append(words)
        for row in rows.values():
            for right, left in pairwise(sorted(row, key=lambda words: -words[0].box.x0)):
                if right[0].box.x0 - left[-1].box.x1 < 15 and self.chance(share, "merged lines"):
                    left += right
                    right.clear()
        for words in list(self.lines):
            if len(words) > 3 and words[2].box.x0 - words[1].box.x1 > 0.6 * SIZE and self.chance(0.3):
                self.lines.append(words[2:])
                del words[2:]

    def page(self):
        """The lines in any order and a picture of the rules, both askew, and each word's place before that."""
        slope = self.random.uniform(-0.02, 0.02)
        pixels = np.full((HEIGHT, WIDTH), 255, np.uint8)

        def turned(x, y):
            return x - slope * (y - HEIGHT / 2), y + slope * (x - WIDTH / 2)

        for x0, y0, x1, y1 in self.rules:
            cv2.line(pixels, np.int32(turned(x0, y0)), np.int32(turned(x1, y1)), 0, 2, cv2.LINE_AA)
        lines, origins = [], {}
        for words in filter(None, self.lines):
            grown, moved = self.random.uniform(-0.8, 0.8), []
            for word in words:
                x, y = turned(word.box.mid_x, word.box.mid_y)
                across, down = word.box.width / 2 + self.random.uniform(0, 0.8), word.box.height / 2 + grown
                moved.append(Word(word.text, Box(x - across, y - down, x + across, y + down)))
                origins[moved[-1]] = word
            lines.append(Line(tuple(moved)))
        self.random.shuffle(lines)
        return lines, Picture(pixels), origins
