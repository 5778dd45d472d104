"""Simulates reviews of a sample, to see whether the intervals hold the true error rate.

    python -m benchmarks.review CORPUS

A line's truth is the passage of the page's transcript that is most like it, as a reviewer would give it.
"""

import random
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean, median

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from benchmarks.client import Client
from benchmarks.corpus import load_corpus
from ocr_eval_mcp.scoring.metrics import score
from ocr_eval_mcp.scoring.sampling import SampledRate

SIZES, TRIALS = (20, 50, 100, 200), 1000


def truth_of(line, truth):
    """Whole words of the transcript, from near where the line fits best."""
    fit = fuzz.partial_ratio_alignment(line, truth)
    starts = [at for at in range(max(0, fit.dest_start - 12), fit.dest_start + 12) if truth[at - 1 : at] in ("", " ")]
    ends = [at for at in range(max(0, fit.dest_end - 12), fit.dest_end + 12) if truth[at : at + 1] in ("", " ")]
    passages = [truth[start:end] for start in starts for end in ends if start < end]
    return min(
        passages or [truth[fit.dest_start : fit.dest_end]],
        key=lambda each: Levenshtein.distance(each, line),
    )


def scored_lines(sample, text):
    fold = str if sample.case_sensitive else str.upper
    truth = " ".join(fold(sample.truth).split())
    return [score(truth_of(line, truth), [line], "standard") for line in fold(text).splitlines() if line]


def simulate(counts, size):
    """The share of intervals that hold the true rate, and the width left after the lines that were asked for."""
    chance, true = random.Random(0), sum(each.errors for each in counts) / sum(each.truth_length for each in counts)

    def rate_of(lines):
        return SampledRate([each.errors for each in lines], [each.truth_length for each in lines], len(counts))

    held, left = [], []
    for trial in range(TRIALS):
        order = chance.sample(counts, size if trial % 10 else len(counts))
        sample = rate_of(order[:size])
        low, high = sample.interval()
        held.append(low <= true <= high)
        if not trial % 10:
            new_low, new_high = rate_of(order[: size + sample.lines_to_halve()]).interval()
            left.append((new_high - new_low) / (high - low))
    return mean(held), median(left)


def report_intervals(texts):
    lines = defaultdict(list)
    for sample, text in texts:
        scores = scored_lines(sample, text)
        lines[sample.kind] += scores
        lines["all"] += scores
    print("Intervals that hold the true rate (and the median width after more_lines_to_halve), for", SIZES, "lines:")
    for kind, scores in sorted(lines.items()):
        for name, counts in (("CER", [each.chars for each in scores]), ("WER", [each.words for each in scores])):
            figures = (simulate(counts, size) for size in SIZES if size < len(counts))
            print(
                f"  {kind:12} {len(counts):5} lines, {name}", *(f"{held:6.1%} ({left:.2f})" for held, left in figures)
            )


def main():
    folder = Path(sys.argv[1]).resolve()
    with Client(allowed_dirs=folder) as server:
        texts = [
            (sample, server.replies("ocr_image", path=sample.image, detail="text")[-1]["text"])
            for sample in load_corpus(folder)
        ]
    report_intervals(texts)


if __name__ == "__main__":
    main()
