"""A recogniser's per-frame scores as a short string, so that a cached reading can still judge another engine's."""

import math
from collections import Counter
from functools import lru_cache
from itertools import groupby

BLANK = "\x01"
FRAME_BREAK = "\t"
LEAST_PROBABILITY = 2e-4
# A score is one printable character: FIRST_CODE plus its negative logarithm in steps.
FIRST_CODE, STEPS_PER_NAT = 35, 10
UNSEEN_PROBABILITY = 2e-5
BEAM, BEAM_PROBABILITY = 16, 0.005


def _frames(lattice: str) -> list[dict[str, float]]:
    return [_scores(frame) for frame in lattice.split(FRAME_BREAK) if frame]


# Most frames are sure of one class, and so recur.
@lru_cache(maxsize=8192)
def _scores(frame: str) -> dict[str, float]:
    return {frame[at]: math.exp((FIRST_CODE - ord(frame[at + 1])) / STEPS_PER_NAT) for at in range(0, len(frame), 2)}


@lru_cache(maxsize=8192)
def _likely_steps(frame: str) -> list[tuple[str, float]]:
    steps = _scores(frame).items()
    return [(char, step) for char, step in steps if step > BEAM_PROBABILITY] or list(steps)


def spelling(text: str) -> str:
    """The lattice of a text that was settled by other evidence than the frames."""
    return FRAME_BREAK.join(label + chr(FIRST_CODE) for char in text for label in (char, BLANK))


def peaks(lattice: str) -> dict[str, float]:
    """The highest probability that each character has in any frame."""
    highest: dict[str, float] = {}
    for frame in _frames(lattice):
        for char, probability in frame.items():
            highest[char] = max(probability, highest.get(char, 0.0))
    return highest


def log_likelihood(lattice: str, text: str) -> float:
    """The CTC forward sum: how well the frames support `text`."""
    labels = [BLANK, *(label for char in text for label in (char, BLANK))]
    paths = [1.0] + [0.0] * (len(labels) - 1)
    skipped = 0.0
    for frame in _frames(lattice):
        # Runs of blank frames are stored once, so a letter may also be missed between two frames.
        for at in range(2, len(labels), 2):
            paths[at] += (paths[at - 2] + (paths[at - 3] if at > 2 else 0)) * UNSEEN_PROBABILITY
        paths = [
            frame.get(label, UNSEEN_PROBABILITY)
            * (paths[at] + (paths[at - 1] if at else 0) + (paths[at - 2] if at > 1 and label != labels[at - 2] else 0))
            for at, label in enumerate(labels)
        ]
        peak = max(paths)
        paths = [path / peak for path in paths]
        skipped += math.log(peak)
    return skipped + math.log(max(sum(paths[-2:]), 1e-30))


def likeliest(lattice: str) -> dict[str, float]:
    """The texts that the frames could spell, with their probabilities, best first."""
    frames = [_likely_steps(frame) for frame in lattice.split(FRAME_BREAK) if frame]
    if all(len(steps) == 1 for steps in frames):
        text = "".join([char for char, _ in groupby([steps[0][0] for steps in frames]) if char != BLANK])
        return {" ".join(text.split()): math.prod([steps[0][1] for steps in frames])}
    beam = {("", BLANK): 1.0}
    for steps in frames:
        grown: dict[tuple[str, str], float] = {}
        for (text, last), probability in beam.items():
            for char, step in steps:
                key = (text if char in (BLANK, last) else text + char, char)
                grown[key] = grown.get(key, 0.0) + probability * step
        beam = dict(sorted(grown.items(), key=lambda item: -item[1])[:BEAM]) if len(grown) > BEAM else grown
    texts: Counter[str] = Counter()
    for (text, _), probability in beam.items():
        texts[" ".join(text.split())] += probability  # type: ignore[assignment]
    return dict(texts.most_common())
