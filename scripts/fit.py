"""Fits the weights of fusion and of the error estimates, and reports them cross-validated over documents.

    python -m scripts.fit CORPUS [--write]

See benchmarks/corpus.py for what CORPUS holds. Needs Tesseract with the corpus's languages, ocrad and the fit extra.
"""

import argparse
import asyncio
import json
import re
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean, median

import numpy as np
from scipy.stats import spearmanr
from sklearn.linear_model import LinearRegression, LogisticRegression

from benchmarks.corpus import describe, load_corpus, mean_over_kinds
from ocr_eval_mcp.documents.pages import open_document
from ocr_eval_mcp.documents.reader import Reader
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.fusion import estimates, voting, weights
from ocr_eval_mcp.fusion.result import doubtful_words
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.host import Host
from ocr_eval_mcp.settings import load_settings
from ocr_eval_mcp.text.words import bag, has_digit
from ocr_eval_mcp.tools.common.requests import ReadingArguments

FOLDS = 5
PAIR = ("rapidocr", "tesseract")
FAMILIES = {name: name for name in (*PAIR, "ocrad")}
MOST_DOUBTFUL = 50


async def read_all(samples):
    host = Host(load_settings(engines_dir=Path(__file__).parent.parent / "engines" / "command"))
    with Call(host, Guard(None), bounded=False) as call:
        reader = Reader(call, ReadingArguments())
        specs = [call.registry.get(name) for name in FAMILIES]

        async def read(sample):
            return await reader.readings(await open_document(call, sample.image, ""), specs)

        readings = await asyncio.gather(*map(read, samples))
    await host.close()
    return readings


class Case:
    def __init__(self, sample, pages):
        self.sample, self.pages = sample, pages
        self.panel = voting.Panel([pages[name] for name in PAIR], FAMILIES)
        self.stretches = [stretch for row in self.panel.pairing.rows for stretch in self.panel.stretches(row)]
        self.truth = sample.words(sample.truth)
        # The halves of a word that is hyphenated in print are right if the whole is.
        for page in pages.values():
            for before, after in re.findall(r"(\w+)-\n+(\w+)", page.text):
                if not sample.words(before + after) - self.truth:
                    self.truth |= sample.words(f"{before} {after}")
        agreed = " ".join(each.candidates[0].text for each in self.stretches if len(each.candidates) == 1)
        self.unclaimed = self.truth - sample.words(agreed)

    def gain(self, text):
        words = self.sample.words(text)
        return 2 * (words & self.unclaimed).total() - words.total()

    def is_wrong(self, text):
        return bool(self.sample.words(text) - self.truth)

    def error(self, page):
        errors, size = self.sample.word_errors(page.text)
        return errors / max(1, size)


def table(rows):
    names = sorted({name for row in rows for name in row})
    return names, np.array([[row.get(name, 0.0) for name in names] for row in rows])


def named(names, values):
    return {name: round(float(value), 3) for name, value in zip(names, values, strict=True)}


def fit_choice(cases):
    """Which of two readings is nearer the truth. Each kind of page counts the same."""
    size = Counter()
    for case in cases:
        size[case.sample.kind] += case.truth.total()
    rows, leads, shares = [], [], []
    for case in cases:
        for first, second in (each.candidates for each in case.stretches if len(each.candidates) == 2):
            if lead := case.gain(second.text) - case.gain(first.text):
                names = {*first.features, *second.features}
                rows.append({name: second.features.get(name, 0) - first.features.get(name, 0) for name in names})
                leads.append(lead)
                shares.append(min(3, abs(lead)) / size[case.sample.kind] ** 0.5)
    names, values = table(rows)
    model = LogisticRegression(C=3, fit_intercept=False, max_iter=1000)
    return named(names, model.fit(values, np.array(leads) > 0, np.array(shares) / mean(shares)).coef_[0])


def fit_risk(cases, fitted):
    decided = [(case, *voting.decide(case.panel, each, fitted)) for case in cases for each in case.stretches]
    decided = [(case, chosen, features) for case, chosen, features in decided if bag(chosen.text)]
    names, values = table([features for _, _, features in decided])
    wrong = [case.is_wrong(chosen.text) for case, chosen, _ in decided]
    return named(names, LogisticRegression(C=3, fit_intercept=False, max_iter=1000).fit(values, wrong).coef_[0])


def fit_rate(rows, rates):
    """Least squares, with small rates counting for more, since they are told apart by less."""
    names, values = table(rows)
    model = LinearRegression(fit_intercept=False, positive=True)
    return named(names, model.fit(values, rates, 1 / (np.array(rates) + 0.01)).coef_)


def fit(cases):
    fitted = {"choice": fit_choice(cases)}
    fitted["risk"] = fit_risk(cases, fitted)
    examples = defaultdict(list)
    for case in cases:
        fused = voting.fuse(case.panel, fitted)
        for name, features in estimates.against_features(case.panel, fused).items():
            role = "anchor" if case.pages[name] is case.panel.anchor else "rival"
            examples[f"error_{role}"].append((features, case.error(case.pages[name])))
            if role == "anchor":
                examples["error_fused"].append((features, case.error(fused)))
        for name, page in case.pages.items():
            features = estimates.alone_features(page, case.panel.lexicon)
            examples[estimates.alone_model(page, name)].append((features, case.error(page)))
    return fitted | {model: fit_rate(*zip(*rows, strict=True)) for model, rows in sorted(examples.items())}


def cross_validated(cases):
    """Each case with weights fitted on other documents."""
    documents = sorted({case.sample.document for case in cases})
    for fold in range(FOLDS):
        held_out = set(documents[fold::FOLDS])
        fitted = fit([case for case in cases if case.sample.document not in held_out])
        yield from ((case, fitted) for case in cases if case.sample.document in held_out)


def report_errors(title, results):
    rates = mean_over_kinds((case.sample.kind, *case.sample.word_errors(page.text)) for case, page in results)
    print(f"word error %, {title:18}", describe(rates))


def report_flags(title, results, only=lambda text: True):
    counts = Counter()
    for case, page in results:
        flagged = set(map(id, doubtful_words(page)[:MOST_DOUBTFUL]))
        counts.update(
            (case.is_wrong(word.text), id(word) in flagged) for word in page.words if bag(word.text) and only(word.text)
        )
    wrong, flags = counts[True, True] + counts[True, False], counts[True, True] + counts[False, True]
    print(
        f"{title}: {flags / counts.total():.1%} flagged, holding {counts[True, True] / wrong:.1%} of {wrong} wrong ones"
    )


def report_estimates(title, pairs):
    guessed, true = zip(*pairs, strict=True)
    gap = 100 * median(abs(a - b) for a, b in pairs)
    print(f"estimated_wer, {title}: Spearman {spearmanr(guessed, true)[0]:.3f}, median gap {gap:.2f} points")


def report(cases):
    folds = list(cross_validated(cases))
    verdicts = [
        (case, estimates.judge([case.pages[name] for name in PAIR], FAMILIES, fitted)) for case, fitted in folds
    ]
    readings = {name: [(case, case.pages[name]) for case in cases] for name in FAMILIES}
    readings["consensus"] = [(case, verdict.fused) for case, verdict in verdicts]
    for names in (FAMILIES, ("rapidocr", "ocrad")):
        fused = [
            (case, estimates.judge([case.pages[name] for name in names], FAMILIES, fitted).fused)
            for case, fitted in folds
        ]
        readings["+".join(name[:4] for name in names)] = fused
    for name, results in readings.items():
        report_errors(name, results)
    for name in PAIR:
        report_estimates(name, [(verdict.estimates[name], case.error(case.pages[name])) for case, verdict in verdicts])
        alone = [(estimates.judge([case.pages[name]], FAMILIES, fitted), case) for case, fitted in folds]
        report_estimates(
            f"{name} alone", [(verdict.estimates[name], case.error(case.pages[name])) for verdict, case in alone]
        )
    gaps = [(np.subtract(*(case.error(case.pages[name]) for name in PAIR)), verdict) for case, verdict in verdicts]
    right = [
        (gap < 0) == (np.subtract(*map(verdict.estimates.get, PAIR)) <= 0) for gap, verdict in gaps if abs(gap) > 0.005
    ]
    print(f"better engine named: {sum(right)} of {len(right)}")
    for name in (*PAIR, "consensus"):
        report_flags(f"{name}, all words", readings[name])
        report_flags(
            f"{name}, numbers on receipts",
            [(c, page) for c, page in readings[name] if c.sample.kind == "receipts"],
            has_digit,
        )
    rated = [
        (word.confidence, case.is_wrong(word.text))
        for case, page in readings["consensus"]
        for word in page.words
        if bag(word.text)
    ]
    for low, high in ((0, 0.6), (0.6, 0.9), (0.9, 0.99), (0.99, 1)):
        said, wrong = zip(*(both for both in rated if low < both[0] <= high), strict=True)
        print(
            f"consensus confidence {low} to {high}: says {mean(said):.3f}, right {1 - mean(wrong):.3f} of {len(said)}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--write", action="store_true", help="store the weights fitted on all pages")
    options = parser.parse_args()
    samples = load_corpus(options.corpus)
    cases = list(map(Case, samples, asyncio.run(read_all(samples))))
    report(cases)
    if options.write:
        weights.PATH.write_text(json.dumps(fit(cases), indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    main()
