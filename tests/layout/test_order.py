"""Each layout is read both from its pixels and from its PDF text layer."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from pydantic import TypeAdapter

from fixtures import make
from fixtures.drawing import PROSE, new_pdf, scan, wrap, write, write_lines, write_rows
from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.layout.order import lay_out
from ocr_eval_mcp.model import Line, Page, Word
from tests.support import assert_reads


def prose(start, count, width, size=10):
    return wrap(" ".join(PROSE[start : start + count]), width, size)


def three_columns():
    page, heading = new_pdf(600, 260)[0], "The Harbour Gazette Reports on a Busy Season"
    write(page, 100, 40, heading, 20, "tibo")
    sides = [prose(3 * n, 3, 165) for n in range(3)]
    for n, lines in enumerate(sides):
        write_lines(page, 30 + 185 * n, 75, lines, 10)
    return page, [heading, *(line for side in sides for line in side)]


def spread():
    page, sides = new_pdf(700, 220)[0], [prose(0, 5, 280), prose(5, 5, 280)]
    for x, lines in zip((30, 390), sides, strict=True):
        write_lines(page, x, 40, lines, 10)
    return page, sides[0] + sides[1]


def two_sections():
    """Columns, a heading across them, more columns and a footer."""
    page, expected, y = new_pdf(460, 340)[0], [], 35
    for n, heading in enumerate(("What Happened in the First Year", "What Happened in the Second Year")):
        write(page, 110, y, heading, 15, "tibo")
        sides = [prose(4 * n + 2 * side, 2, 185) for side in range(2)]
        y = max(write_lines(page, x, y + 24, lines, 10) for x, lines in zip((30, 240), sides, strict=True)) + 22
        expected += [heading, *sides[0], *sides[1]]
    write(page, 30, 325, "Harbour Gazette", 9)
    write(page, 390, 325, "Page 14", 9)
    return page, [*expected, "Harbour Gazette Page 14"]


def side_bar():
    page, body = new_pdf(500, 220)[0], prose(0, 6, 320)
    bar = ["Key facts", "Founded 1821", "Two quays", "One lighthouse", "Open all year"]
    write_lines(page, 30, 40, body, 10)
    write_lines(page, 385, 44, bar, 10, "helv", leading=1.9)
    return page, body + bar


def figure_with_caption():
    page, left, right = new_pdf(460, 260)[0], prose(0, 5, 185), prose(5, 2, 185)
    write_lines(page, 30, 35, left, 10)
    page.draw_rect((240, 28, 425, 110), fill=(0.7, 0.7, 0.7))
    write(page, 240, 124, "Figure 1. The quay at dawn.", 9, "tiit")
    write_lines(page, 240, 150, right, 10)
    return page, [*left, "Figure 1. The quay at dawn.", *right]


def table(edges, rows):
    page = new_pdf(520, 60 + 20 * len(rows))[0]
    write_rows(page, edges, 35, rows)
    return page, [" ".join(filter(None, row)) for row in rows]


def invoice():
    items = (
        "Replacement of the mooring chain",
        "Painting of the harbour office door",
        "Inspection of the northern channel",
        "Delivery of timber to the east quay",
        "Cleaning of the lighthouse lens",
    )
    return table(
        (30, 330, 410, 490),
        [(item, str(n), f"{n + 1}0.00", f"{n * (n + 1)}0.00") for n, item in enumerate(items, 2)],
    )


def form():
    return table((30, 470), [
        ("Name of the vessel", "Northern Star of the Marsh"), ("Port of registration", "Lower Harbour Authority"),
        ("Purpose of the voyage", "Carriage of timber and salt"), ("Owner of the cargo", "Valley Sawmills Limited"),
        ("Expected day of arrival", "Second Monday in March"), ("Berth that is requested", "East quay by the crane"),
    ])  # fmt: skip


def contents():
    titles = (
        "The harbour office and its clerk",
        "A storm moves across the marsh",
        "Building the new lighthouse",
        "The railway reaches the town",
        "Visitors and their postcards",
    )
    return table((30, 480), [(title, str(11 + 23 * n)) for n, title in enumerate(titles)])


def table_above_columns():
    page, rows = new_pdf(460, 260)[0], [("Barges", "24"), ("Ferries", "365"), ("Wrecks", "12")]
    y, sides = write_rows(page, (30, 420), 35, rows), [prose(0, 3, 185), prose(3, 3, 185)]
    for x, lines in zip((30, 240), sides, strict=True):
        write_lines(page, x, y + 20, lines, 10)
    return page, [*map(" ".join, rows), *sides[0], *sides[1]]


def wrapped_headings():
    page = new_pdf(460, 160)[0]
    headings = [("In the case of an", "eligible boat with:"), ("The yearly mooring", "charge in full is:")]
    for x, lines in zip((30, 130), headings, strict=True):
        write_lines(page, x, 35, lines, 10)
    write_lines(
        page, 30, 70, ["1 qualifying mast", "2 or more qualifying", "masts and sails", "No qualifying mast"], 10
    )
    for at, amount in ((0, "$6,330"), (1, "$8,890"), (3, "$4,220")):
        write_lines(page, 150, 70 + 13.5 * at, [amount], 10)
    rows = ["1 qualifying mast $6,330", "2 or more qualifying masts and sails $8,890", "No qualifying mast $4,220"]
    return page, [" ".join(headings[0] + headings[1]), *rows]


def references():
    page, names = new_pdf(520, 160)[0], ["Adair, G. W.", "Brook, F., Hut, P.", "Cole, B.", "Dunn, D., et al."]
    lines = [f"[{n}] {names[n % 4]}, ApJ, {199 + 37 * n}, {143 * n} ({1975 + n})." for n in range(1, 13)]
    write_lines(page, 30, 40, lines[:6], 10)
    write_lines(page, 275, 40, lines[6:], 10)
    return page, lines


def from_fixture(draw):
    page, text = draw()
    return page, [line for line in text.splitlines() if line]


LAYOUTS = {
    layout.__name__: layout
    for layout in (
        three_columns,
        spread,
        two_sections,
        side_bar,
        figure_with_caption,
        invoice,
        form,
        contents,
        table_above_columns,
        wrapped_headings,
        references,
    )
}
LAYOUTS |= {"two_columns": lambda: from_fixture(make.columns), "receipt": lambda: from_fixture(make.receipt)}


def assert_lines(text, expected):
    lines = [line for line in text.splitlines() if line]
    assert len(lines) == len(expected), text
    for line, wanted in zip(lines, expected, strict=True):
        assert_reads(line, wanted, 1)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("source", ["ocr", "text_layer"])
def test_layouts_are_read_in_order(read, layout, source):
    page, expected = LAYOUTS[layout]()
    result = (
        read(scan(page).rotate(0.7, Image.Resampling.BICUBIC, fillcolor=255))
        if source == "ocr"
        else read(page.parent, "page.pdf")
    )
    assert result["source"] == source
    assert_lines(result["text"], expected)


def test_curved_lines_stay_whole(read):
    page, expected = from_fixture(make.letter)
    pixels = np.asarray(scan(page))
    ys, xs = np.indices(pixels.shape, np.float32)
    curved = cv2.remap(pixels, xs, ys - 22 * (2 * xs / pixels.shape[1] - 1) ** 2, cv2.INTER_LINEAR, borderValue=255)
    assert_lines(read(Image.fromarray(curved))["text"], expected)


def test_an_indented_first_line_starts_a_paragraph(read):
    page, y, paragraphs = new_pdf(420, 150)[0], 30, [prose(0, 2, 330), prose(2, 2, 330)]
    for first, *rest in paragraphs:
        y = write_lines(page, 30, write_lines(page, 48, y, [first], 10), rest, 10)
    assert read(scan(page))["text"] == "\n\n".join(map("\n".join, paragraphs))


def test_blocks_outlast_the_cache_and_a_change_of_lines():
    places = [("Fees", 0, 0), *((text, x, y) for y in (60, 75, 90) for text, x in (("Barge", 0), ("24", 200)))]
    lines, blocks = lay_out(Line((Word(text, Box(x, y, x + 40, y + 12)),)) for text, x, y in places)
    codec = TypeAdapter(Page)
    page = codec.validate_json(codec.dump_json(Page("test", 300, 200, lines, blocks=blocks)))
    shorter = replace(page, lines=page.lines[:-1])
    found = [(block.kind, len(lines)) for block, lines in shorter.blocks_with_lines()]
    assert found == [("paragraph", 1), ("table", 2)]
