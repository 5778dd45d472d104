"""Bank statements drawn at random, in the ways that banks set them, with the table that each holds."""

import random

import pymupdf

from fixtures.drawing import new_pdf, wrap, write

PAYMENTS = (
    "Card payment to Harbour Stores",
    "Direct debit to the Northern Water Company, reference 4471",
    "Rent",
    "Transfer from Valley Sawmills Limited for timber delivered in March",
    "Cash withdrawal",
    "Interest",
    "Standing order to the Reading Room Society, yearly subscription",
    "Refund from Quay Chandlers",
)
HEADINGS = ("Date", "Description", "Withdrawals", "Deposits", "Balance")
# The first two columns start at theirs, and the amounts end at theirs.
EDGES = (50, 110, 390, 465, 545)


def statement(seed):
    chance = random.Random(seed)
    font, size = chance.choice((("helv", 9), ("tiro", 10), ("cour", 8), ("helv", 8)))
    ruling = chance.choice(("none", "head", "rows", "grid", "stripes"))
    padding = chance.choice((0, 4, 8) if ruling in ("none", "head") else (5, 8))
    is_upper, alignment = chance.random() < 0.4, chance.choice((0, 0, 0.5, 1) if padding else (0, 1))
    repeats_dates, leading = chance.random() < 0.7, 1.25 * size
    page = new_pdf()[0]
    write(page, 50, 70, "Marsh and Quay Savings Bank", 18, "hebo")
    for at, line in enumerate(("Mrs A. Keeper", "4 Lighthouse Lane", "Lower Harbour")):
        write(page, 50, 105 + 13 * at, line, 10, font)
    write(page, 50, 175, "Your transactions", 12, "hebo")
    rows, balance, day = [list(HEADINGS)], 5000.0, 1
    for at in range(chance.randint(6, 16)):
        amount, is_deposit, days = chance.randint(150, 160000) / 100, chance.random() < 0.3, chance.choice((0, 1, 2))
        balance, day = balance + (amount if is_deposit else -amount), day + days
        text = chance.choice(PAYMENTS)
        amounts = ["", f"{amount:,.2f}"] if is_deposit else [f"{amount:,.2f}", ""]
        date = f"{day:02} Mar" if days or repeats_dates or not at else ""
        rows.append([date, text.upper() if is_upper else text, *amounts, f"{balance:,.2f}"])
    y = top = 190
    for at, row in enumerate(rows):
        own = font if at else {"helv": "hebo", "tiro": "tibo", "cour": "cobo"}[font]
        lines = wrap(row[1], 195, size, own)
        bottom = y + padding + leading * len(lines)
        if ruling == "stripes" and at % 2 == 0:
            page.draw_rect((44, y, 551, bottom), fill=(0.9, 0.9, 0.9), width=0)
        if ruling in ("rows", "grid") or (ruling == "head" and at in (0, len(rows) - 1)):
            page.draw_line((44, bottom), (551, bottom), width=0.5)
        baseline = y + padding / 2 + 0.92 * size
        write(page, EDGES[0], baseline + leading * (len(lines) - 1) * (alignment == 0.5) / 2, row[0], size, own)
        for down, line in enumerate(lines):
            write(page, EDGES[1], baseline + leading * down, line, size, own)
        for edge, cell in zip(EDGES[2:], row[2:], strict=True):
            x = edge - pymupdf.Font(own).text_length(cell, size)
            write(page, x, baseline + leading * (len(lines) - 1) * alignment, cell, size, own)
        y = bottom
    if ruling == "grid":
        page.draw_line((44, top), (551, top), width=0.5)
        for x in (44, 104, 318, 396, 471, 551):
            page.draw_line((x, top), (x, y), width=0.5)
    write(page, 50, y + 40, "Please tell us within thirty days of any payment that you do not recognise.", 9, font)
    write(page, 270, 810, "Page 1 of 2", 8, font)
    return page, rows
