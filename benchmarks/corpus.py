"""A labelled corpus: a folder with a manifest.json that lists its pages.

Each has `image` and `truth` (paths in the folder), `kind`, `lang`, and whether the truth is `ordered` and
`case_sensitive`. It may have `readings`, the paths of other systems' outputs by name, and `spaced: false` for a truth
that leaves spaces out.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from ocr_eval_mcp.text.words import bag, bag_distance


@dataclass(frozen=True, eq=False)
class Sample:
    image: Path
    truth: str
    kind: str
    ordered: bool
    case_sensitive: bool
    lang: str
    spaced: bool
    readings: dict[str, Path]

    @property
    def document(self):
        """Pages of one document share a name but for a short page number."""
        return re.sub(r"(_p?\d{1,2}|(?<=_[a-z])\d{3})$", "", self.image.stem)

    def words(self, text):
        return bag(text if self.case_sensitive else text.upper())

    def word_errors(self, text):
        truth, read = self.words(self.truth), self.words(text)
        return bag_distance(truth, read), truth.total() + read.total()

    def word_error(self, text):
        errors, size = self.word_errors(text)
        return errors / max(1, size)


def load_corpus(folder):
    return [
        Sample(
            (folder / entry["image"]).resolve(),
            (folder / entry["truth"]).read_text("utf-8"),
            entry["kind"],
            entry["ordered"],
            entry["case_sensitive"],
            entry["lang"],
            entry.get("spaced", True),
            {name: (folder / path).resolve() for name, path in entry.get("readings", {}).items()},
        )
        for entry in json.loads((folder / "manifest.json").read_text("utf-8"))
    ]


def mean_over_kinds(rows):
    """Percentages from (kind, errors, size) rows, pooled by kind, with their mean."""
    errors, sizes = Counter(), Counter()
    for kind, error, size in rows:
        errors[kind] += error
        sizes[kind] += size
    rates = {kind: 100 * errors[kind] / sizes[kind] for kind in sorted(sizes)}
    return rates | {"mean": mean(rates.values())}


def describe(rates):
    return "  ".join(f"{kind} {rate:.2f}" for kind, rate in rates.items())
