"""Small drawn pages with the marks that a recogniser of lines drops or cannot see."""

import pymupdf
from PIL import ImageOps

from fixtures.drawing import PROSE, new_pdf, scan, write, write_lines, write_rows
from tests.accuracy.pages import compressed, grainy

SIZE = 11


def clean(page):
    return scan(page, 200)


def worn(page):
    return compressed(grainy(scan(page, 170), 0.6, 5), 55)


def write_on(page, x, y, text, size=SIZE, font="helv"):
    """Returns where the text ends."""
    write(page, x, y, text, size, font)
    return x + pymupdf.Font(font).text_length(text, size)


def page_of(lines, font="helv", height=None):
    page = new_pdf(330, height or 30 + 18 * len(lines))[0]
    write_lines(page, 20, 25, lines, SIZE, font, 1.6)
    return page


def table(rows, edges=(20, 140, 200)):
    page = new_pdf(330, 30 + 20 * len(rows))[0]
    write_rows(page, edges, 25, rows, SIZE)
    return page


def accounts():
    return table([("Wages", "-", "712.40"), ("Interest", " ", "3.15"), ("Postage", "-", "18.00")])


def cells():
    rows = [("Berth", "Power", "Water"), ("North", "+", "-"), ("South", "-", "•"), ("Basin", " ", "+")]
    page = table(rows)
    page.draw_polyline([(128, 80), (131, 84), (137, 75)], width=1)
    return page


def check_boxes():
    page = page_of(["Please send:"], height=100)
    for y, label, is_ticked in ((45, "Tide tables", True), (63, "Charts", False), (81, "Invoices", True)):
        box = pymupdf.Rect(20, y - 9, 30, y + 1)
        page.draw_rect(box, width=0.7)
        if is_ticked:
            page.draw_line(box.tl, box.br, width=0.8)
            page.draw_line(box.bl, box.tr, width=0.8)
        write(page, 37, y, label, SIZE, "helv")
    return page


def comb():
    page = page_of(["Account number"], height=60)
    for at, digit in enumerate("40718265"):
        page.draw_rect(pymupdf.Rect(120 + 15 * at, 13, 135 + 15 * at, 29), width=0.6)
        write(page, 124.5 + 15 * at, 25, digit, SIZE, "helv")
    return page


def raised():
    page = new_pdf(330, 110)[0]
    rows = [
        ("A rope costs $24", "95", " today"),
        ("We counted 3 × 10", "8", " cells"),
        ("Platelets 240 × 10", "9", "/L"),
        ("It closed in 1987", "4", ""),
    ]
    for y, (before, small, after) in zip((25, 45, 65, 85), rows, strict=True):
        x = write_on(page, 20, y, before, font="tiro")
        write_on(page, write_on(page, x + 0.3, y - 3.6, small, 7, "tiro"), y, after, font="tiro")
    return page


def fractions():
    return page_of(["Stir in ¾ cup of milk", "Leave it for 2¼ hours"])


def struck():
    page = page_of(["The office opens at seven."], height=70)
    start = write_on(page, 20, 45, "Mooring fee ")
    end = write_on(page, start, 45, "74.50")
    page.draw_line((start, 41.4), (end, 41.4), width=0.7)
    write_on(page, end, 45, " 61.00 a month")
    return page


def leaders():
    page = new_pdf(330, 100)[0]
    for y, title, number in ((25, "Preface", "3"), (43, "The old wall", "17"), (61, "Lamps", "120")):
        x = write_on(page, 20, y, title, font="tiro")
        write_on(page, x + 3, y, "." * int((280 - x) / 2.75), font="tiro")
        write_on(page, 288, y, number, font="tiro")
    return page


def rules():
    return page_of(["Thank you for calling", "*" * 34, "Please keep this slip", "* " * 17, "Come again soon"], "cour")


def letter_spaced():
    page, x = page_of([" ", PROSE[0][:51]]), 20
    for letter in "HARBOUR NOTICE":
        x = write_on(page, x, 22, letter) + 5
    return page


def upside_down_block():
    page = page_of([line[:55] for line in PROSE[:6]], height=220)
    for y, text in ((190, "Please return this slip with 42.10"), (173, "Customer number 5527"), (156, "9861")):
        page.insert_text((250, y), text, fontsize=SIZE, rotate=180)
    return page


def tight_crop(draw):
    picture = draw(page_of(["70319"], "tibo"))
    return picture.crop(ImageOps.invert(picture).point(lambda level: 255 * (level > 110)).getbbox())
