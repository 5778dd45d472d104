"""The figures of the accuracy page, from cases that the weights were not fitted on."""

import re
from collections import Counter, defaultdict
from itertools import combinations
from statistics import mean, median

from scipy.stats import spearmanr

from benchmarks.corpus import describe, mean_over_kinds
from ocr_eval_mcp.fusion.doubts import doubtful_words
from ocr_eval_mcp.fusion.result import is_clear_lead
from ocr_eval_mcp.text.words import bag, has_digit
from scripts.fit.cases import LOCAL

# Two readings differ if their true errors are over this far apart.
APART = 0.01
MOST_DOUBTFUL = 50


def of_setting(judged, setting):
    return [(case, result) for case, result in judged if case.setting == setting]


def observe_one_system(case, result):
    true, system = case.errors, case.systems[0]
    guess = {name: each.error for name, each in result.estimates.items()}
    ours = min(LOCAL, key=true.get)
    first, second = sorted(guess, key=guess.get)[:2]
    margin = next(pair.margin for pair in result.pairs if {pair.a, pair.b} == {first, second})
    decisive = is_clear_lead(guess[second] - guess[first], margin)
    if abs(lead := true[ours] - true[system]) > APART:
        yield f"a {'better' if lead > 0 else 'worse'} system is seen to be so", (guess[ours] - guess[system]) * lead > 0
        yield "decisive where they differ", decisive
    if decisive:
        yield "decisive but wrong", true[first] > min(true.values()) + APART
    estimate = result.estimates[system]
    yield "true error within the range", estimate.low <= true[system] <= estimate.high
    yield "mean width of the range", estimate.high - estimate.low


def observe_all_systems(case, result):
    true = case.errors
    for a, b in combinations(case.systems, 2):
        if abs(true[a] - true[b]) > APART:
            yield "pairs in order", (result.estimates[a].error - result.estimates[b].error) * (true[a] - true[b]) > 0
    yield "error of the fused text", case.sample.word_error(result.fused.text)
    yield "error of the median system", median(true[name] for name in case.systems)


def report_systems(judged):
    seen = defaultdict(list)
    for setting, observe in (("one system", observe_one_system), ("all systems", observe_all_systems)):
        for case, result in of_setting(judged, setting):
            for name, value in observe(case, result):
                seen[name].append(float(value))
    for name, values in sorted(seen.items()):
        print(f"  {100 * mean(values):5.1f}%  {name}, of {len(values)}")


def marked_words(sample, page):
    """Each word, and whether it is wrong. The halves of a hyphenated word are right if the whole is."""
    truth = sample.words(sample.truth)
    for before, after in re.findall(r"(\w+)-\n+(\w+)", page.text):
        if not sample.words(before + after) - truth:
            truth |= sample.words(f"{before} {after}")
    return [(word, bool(sample.words(word.text) - truth)) for word in page.words if bag(word.text)]


def report_flags(title, pages, only=lambda text: True):
    counts = Counter()
    for sample, page in pages:
        flagged = set(map(id, doubtful_words(page)[:MOST_DOUBTFUL]))
        counts.update((wrong, id(word) in flagged) for word, wrong in marked_words(sample, page) if only(word.text))
    wrong, flags = counts[True, True] + counts[True, False], counts[True, True] + counts[False, True]
    if wrong:
        print(f"  {title}: {flags / counts.total():.1%} flagged, holding {counts[True, True]} of {wrong} wrong ones")


def report_calibration(pages):
    rated = [(word.confidence, wrong) for sample, page in pages for word, wrong in marked_words(sample, page)]
    riskiest = sorted(rated, key=lambda both: both[0])[: len(rated) // 20]
    found, in_all = (sum(wrong for _, wrong in words) for words in (riskiest, rated))
    print(f"  consensus: its riskiest 5% of words hold {found} of {in_all} wrong ones")
    for low, high in ((0, 0.6), (0.6, 0.9), (0.9, 0.99), (0.99, 1)):
        said, wrong = zip(*(both for both in rated if low < both[0] <= high), strict=True)
        print(
            f"  consensus confidence {low} to {high}: says {mean(said):.3f}, right {1 - mean(wrong):.3f} of {len(said)}"
        )


def report_estimates(title, judged, name):
    rows = [(result.estimates[name], case.errors[name]) for case, result in judged if name in case.errors]
    order = spearmanr([each.error for each, _ in rows], [true for _, true in rows])[0]
    gap = median(abs(each.error - true) for each, true in rows)
    within = mean(each.low <= true <= each.high for each, true in rows)
    print(f"  estimated_wer, {title}: Spearman {order:.2f}, median gap {100 * gap:.1f} points, {within:.0%} in range")


def report_local(judged):
    pairs = of_setting(judged, "pair")
    pages = {name: [(case.sample, case.pages[at]) for case, _ in pairs] for at, name in enumerate(LOCAL)}
    pages["consensus"] = [(case.sample, result.fused) for case, result in pairs]
    with_ocrad = [(case.sample, result.fused) for case, result in of_setting(judged, "weak third")]
    same_pages = [both for both in pages["consensus"] if both[0] in {sample for sample, _ in with_ocrad}]
    for name, each in (pages | {"with ocrad": with_ocrad, "without it": same_pages}).items():
        if each:
            rates = mean_over_kinds((sample.kind, *sample.word_errors(page.text)) for sample, page in each)
            print(f"  word error %, {name:10}", describe(rates))
    for name in LOCAL:
        report_estimates(name, pairs, name)
        report_estimates(f"{name} alone", of_setting(judged, "alone"), name)
    for name, each in pages.items():
        report_flags(f"{name}, all words", each)
        report_flags(f"{name}, numbers on receipts", [both for both in each if both[0].kind == "receipts"], has_digit)
    report_calibration(pages["consensus"])
