"""Checks how time and memory grow, on drawn inputs that are larger than any corpus.

python -m benchmarks.growth [SECTION...]
"""

import argparse
import os
import random
import tempfile
from pathlib import Path

import pymupdf
from PIL import Image

from benchmarks.timing import misread, new_server, timed
from fixtures import drawing

WORDS = " ".join(drawing.PROSE).split()


def prose(seed, count):
    return " ".join(random.Random(seed).choices(WORDS, k=count))


def document(seed, pages, words=330):
    """A4 pages of about 1,800 characters, each ending in a total."""
    result = pymupdf.open()
    for number in range(pages):
        lines = [*drawing.wrap(prose(f"{seed} {number}", words), 460, 12), f"Total: {number + 10}.50"]
        result.new_page().insert_text((65, 80), lines, fontname="tiro", fontsize=12, lineheight=1.6)
    return result


def scans(folder, seed, count, dpi=300, words=330):
    folder.mkdir()
    for page in document(seed, count, words):
        page.get_pixmap(dpi=dpi, colorspace="gray").pil_save(folder / f"{page.number}.png", compress_level=1)
        (folder / f"{page.number}.gt.txt").write_text(page.get_text(), "utf-8")
    return folder


def saved(content, path):
    if isinstance(content, str):
        path.write_text(content, "utf-8")
    else:
        content.ez_save(path)
    return path


def many_pages(folder):
    print("| batch_ocr, short pages | Seconds | Again, cached | Peak MB |\n|---|---|---|---|")
    for count in (100, 1000):
        pages = scans(folder / f"growth-{count}", count, count, dpi=100, words=40)
        with new_server(folder) as server:
            first, again = (timed(server.replies, "batch_ocr", paths=[pages]) for _ in range(2))
        print(f"| {count} | {first:.1f} | {again:.2f} | {server.peak_mb} |", flush=True)


def large_inputs(folder):
    crowd = folder / "crowd"
    crowd.mkdir()
    Image.new("L", (200, 100), 255).save(crowd / "0.png")
    for number in range(1, 50_000):
        (crowd / f"{number}.png").write_bytes((crowd / "0.png").read_bytes())
    sheet = pymupdf.open()
    poster, tiles = sheet.new_page(width=2384, height=3370), document("sheet", 16)
    for at in range(16):
        poster.show_pdf_page(pymupdf.Rect(0, 0, 595, 842) + (595 * (at % 4), 842 * (at // 4)) * 2, tiles, at)
    poster.get_pixmap(dpi=300, colorspace="gray").pil_save(folder / "a0.png", compress_level=1)
    pairs = folder / "pairs"
    pairs.mkdir()
    for number in range(2000):
        saved(
            misread(saved(prose(number, 330), pairs / f"{number}.gt.txt").read_text("utf-8")), pairs / f"{number}.txt"
        )
    digital = saved(document("long", 2000), folder / "long.pdf")
    print("| Large inputs, cold | Seconds | Peak MB |\n|---|---|---|")
    jobs = {
        "batch_ocr, first reply for 50,000 files": lambda: server.call("batch_ocr", paths=[crowd]),
        "ocr_image, an A0 sheet of 140 megapixels": lambda: server.replies("ocr_image", path=folder / "a0.png"),
        "ocr_pdf with find, 2,000 born-digital pages": lambda: server.replies(
            "ocr_pdf", path=digital, find="Total 1234.50"
        ),
        "evaluate_accuracy, 2,000 text pairs": lambda: server.replies(
            "evaluate_accuracy", ocr_path=pairs, ground_truth_path=pairs
        ),
    }
    for title, job in jobs.items():
        with new_server(folder) as server:
            print(f"| {title} | {timed(job):.1f} | {server.peak_mb} |", flush=True)


def main():
    sections = {section.__name__: section for section in (many_pages, large_inputs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=sections, help=f"any of {', '.join(sections)}")
    print(f"{os.cpu_count()} cores")
    for name in parser.parse_args().sections:
        with tempfile.TemporaryDirectory() as folder:
            print()
            sections[name](Path(folder).resolve())


if __name__ == "__main__":
    main()
