"""Which pages of a collection to compare."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ocr_eval_mcp.documents.pages import check_pages, open_document, page_numbers
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fs.folders import Entry
from ocr_eval_mcp.runtime.call import Call

FEWEST, MOST = 8, 60
PER_SUBFOLDER = 3
# Beyond this many files, pages are counted only in those that are sampled.
COUNTED_FILES = 100


def subfolder(entry: Entry) -> str:
    parts = entry.path.relative_to(entry.base).parts
    return parts[0] if len(parts) > 1 else "."


def evenly[T](items: Sequence[T], count: int) -> list[T]:
    return [items[(2 * n + 1) * len(items) // (2 * count)] for n in range(count)]


def spread[T](groups: Sequence[Sequence[T]], count: int) -> list[T]:
    """A few of each group first, and the rest by the groups' sizes."""
    if count < len(groups):
        return [evenly(group, 1)[0] for group in evenly(groups, count)]
    shares = [0] * len(groups)
    for _ in range(min(count, sum(map(len, groups)))):
        open_groups = (at for at, group in enumerate(groups) if shares[at] < len(group))
        shares[
            min(open_groups, key=lambda at: (min(shares[at], PER_SUBFOLDER), (shares[at] + 0.5) / len(groups[at])))
        ] += 1
    return [item for group, share in zip(groups, shares, strict=True) for item in evenly(group, share)]


def _by_subfolder(items: Sequence[tuple[Entry, int]]) -> list[list[tuple[Entry, int]]]:
    groups = defaultdict(list)
    for item in items:
        groups[subfolder(item[0])].append(item)
    return list(groups.values())


async def choose_pages(
    call: Call, entries: Sequence[Entry], pages: str, password: str, sample: int, alone: bool
) -> tuple[list[tuple[Entry, int]], int]:
    """The sample, and how many pages the collection has: a projection if it has many files."""
    if not alone:
        check_pages(pages)
    files = spread(_by_subfolder([(entry, 1) for entry in entries]), max(COUNTED_FILES, sample))
    everything = []
    for entry, _ in files:
        try:
            count = (await open_document(call, Path(entry.path), password)).page_count
            everything += [(entry, number) for number in page_numbers(pages, count, clip=not alone)]
        except OcrError, OSError:
            if alone:
                raise
            everything.append((entry, 1))
    total = round(len(everything) * len(entries) / len(files))
    groups = _by_subfolder(everything)
    usual = min(MOST, max(FEWEST, math.ceil(2 * math.sqrt(total)), PER_SUBFOLDER * len(groups)))
    return spread(groups, sample or usual), total
