"""Letters that Tesseract's packs lack or mistake, and put others in place of."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ocr_eval_mcp.model import Line, Word
from ocr_eval_mcp.text.languages import FRAKTUR
from ocr_eval_mcp.text.lexicon import Lexicon, letter_log_likelihood, word_list
from ocr_eval_mcp.text.old_russian import is_old_russian, modern_russian

# What was read, as a pattern, and what may have been printed.
Confusions = Sequence[tuple[str, str]]

# The pack was taught the ligatures ch and ck as < and >, and often leaves them out.
_FRAKTUR_LIGATURES: Confusions = (
    ("ſ", "s"),
    (r"c?<h?(?=[^\W\d])|(?<=[^\W\d])c?<h?", "ch"),
    (r"(?<=[^\W\d])c?>k?", "ck"),
)
_FRAKTUR: Confusions = (
    ("(?<!c)h", "ch"), ("(?<!c)k", "ck"), ("(?<=.)[ßk]", "tz"), ("(?<=[^\\W\\d])[358]", "s"), ("d", "ck"), ("d", "ch"),
    ("^J", "I"), ("^I", "J"), ("^N", "R"), ("f", "s"), ("s", "f"), ("f", "k"), ("(?<=s)i", "t"), ("x", "r"),
)  # fmt: skip
_OLD_RUSSIAN: Confusions = (
    ("(?<=[^аеиоуыэюя])[ЪЬБВФф5$ёьъ]", "ѣ"), ("(?<=.)[ЪЬБФьр]$", "ъ"), ("(?<=.)[ЪЬ]", "ь"), ("ё", "е"),
    ("(?<=.)[!1тгТу](?=[аеийоюя])", "і"), ("(?<=[^аеиоуыэюя])и(?=[аеийоюя])", "і"), ("(?<=[^аеиоуыэюя])(?=й)", "і"),
)  # fmt: skip
# Until about 1830 its т had three legs, and its і two dots.
_THREE_LEGS: Confusions = (("[шщп]", "т"), ("шп|пш|ип|пи|ши|ни", "т"), ("ш", "щ"))
MOST_CHANGES, BEAM = 4, 4
# In nats.
CHANGE, LISTED = 2.0, 4.0
SURE = 0.92
# The share that is right of the listed words with an old letter, however unsure the pack is of them.
LISTED_OLD_WORD = 0.85
# In polytonic Greek over half of the words have a breathing or an old accent.
POLYTONIC_SHARE = 0.25
_POLYTONIC, _BREATHING = re.compile("[\u1f00-\u1fff]"), re.compile("[\u0313\u0314]")
_ACCENT, _VOWELS = re.compile("[\u0300\u0301\u0342]"), re.compile("[αεηιουω\u0313\u0314]+", re.IGNORECASE)
_MICRO_SIGN_IN_WORD = re.compile("\u00b5(?=[Ά-ώ\u1f00-\u1fff])|(?<=[Ά-ώ\u1f00-\u1fff])\u00b5")
_PARTS = re.compile(r"(\W*)(.*?)(\W*)")


def restored(lines: Sequence[Line], languages: Sequence[str]) -> list[Line]:
    if "el" in languages:
        lines = _greek(lines)
    if FRAKTUR in languages:
        lexicon = Lexicon(languages)
        return _respelt(lines, lambda word: _fraktur(word, lexicon))
    texts = [word.text for line in lines for word in line.words]
    if "ru" not in languages or not is_old_russian(texts):
        return list(lines)
    # In Russian т is nine times as common as ш.
    has_three_legs = sum(text.count("ш") for text in texts) > sum(text.count("т") for text in texts) / 2
    respelt = _respelt(lines, lambda word: _old_russian(word.text, has_three_legs))
    return [replace(line, words=tuple(map(_rated_as_old, line.words))) for line in respelt]


def _greek(lines: Sequence[Line]) -> list[Line]:
    """The pack gives the micro sign for mu, and often a breathing for the accent."""
    lines = _respelt(lines, lambda word: _MICRO_SIGN_IN_WORD.sub("\u03bc", word.text))
    is_marked = [bool(_POLYTONIC.search(word.text)) for line in lines for word in line.words]
    if sum(is_marked) > POLYTONIC_SHARE * len(is_marked):
        return lines
    lexicon = Lexicon(["el"])
    return _respelt(lines, lambda word: _monotonic(word.text, lexicon))


def _monotonic(text: str, lexicon: Lexicon) -> str:
    """A word of several syllables has an accent. If none was read, its breathing is that."""
    marks = unicodedata.normalize("NFD", text)
    if _ACCENT.search(marks) or len(_VOWELS.findall(marks)) < 2:
        return text
    accented = unicodedata.normalize("NFC", _BREATHING.sub("\u0301", marks))
    return accented if lexicon.zipf(_parts(accented)[1]) else text


def _rated_as_old(word: Word) -> Word:
    """The pack doubts every word with a letter that it lacks, so its doubt says little."""
    core = _parts(word.text)[1].lower()
    modern = modern_russian(core)
    if word.confidence is None or modern == core or modern not in word_list("ru"):
        return word
    return replace(word, confidence=max(word.confidence, LISTED_OLD_WORD))


def _respelt(lines: Sequence[Line], spell: Callable[[Word], str]) -> list[Line]:
    return [replace(line, words=tuple(replace(word, text=spell(word)) for word in line.words)) for line in lines]


def _variants(text: str, confusions: Confusions) -> Iterator[str]:
    for read, printed in confusions:
        for match in re.finditer(read, text):
            yield text[: match.start()] + printed + text[match.end() :]


def _parts(text: str) -> tuple[str, ...]:
    """The punctuation before a word, the word, and the punctuation after it."""
    match = _PARTS.fullmatch(text)
    return match.groups() if match else ("", text, "")


def _fraktur(word: Word, lexicon: Lexicon) -> str:
    text = word.text
    for read, printed in _FRAKTUR_LIGATURES:
        text = re.sub(read, printed, text)
    before, core, after = _parts(text)
    # The hyphen is a slanted double stroke.
    after = "-" if after == "=" and core.isalpha() else after
    is_in_doubt = len(core) > 2 and (word.confidence or 0) < SURE and after != "-"
    if is_in_doubt and not (core.isalpha() and lexicon.zipf(core)):
        listed = [each for each in _variants(core, _FRAKTUR) if each.isalpha() and lexicon.zipf(each)]
        core = max(listed, key=lexicon.zipf, default=core)
    return before + core + after


def _old_russian(text: str, has_three_legs: bool) -> str:
    before, core, after = _parts(text)
    if after.startswith("$"):
        core, after = core + "$", after[1:]
    if not re.search("[а-я]", core) and core not in ("ВЪ", "ВЬ"):
        return text
    confusions = (*_OLD_RUSSIAN, *(_THREE_LEGS if has_three_legs else ()))
    is_whole = after not in ("-", "=", ".")
    scores, beam = {core: _russian_score(core, is_whole)}, [core]
    for changes in range(1, MOST_CHANGES + 1):
        fresh = [each for known in beam for each in _variants(known, confusions) if each not in scores]
        scores |= {each: _russian_score(each, is_whole) - CHANGE * changes for each in fresh}
        beam = sorted(dict.fromkeys(fresh), key=lambda each: -scores[each])[:BEAM]
    best = max(scores, key=scores.__getitem__)
    return before + (best.replace("і", "ї") if has_three_legs else best) + after


def _russian_score(text: str, is_whole: bool) -> float:
    """The log-likelihood of the word's modern spelling, less what the old spelling itself forbids."""
    modern = modern_russian(text.lower()).replace("ё", "е")
    score = letter_log_likelihood(modern, "ru", is_whole)
    zipf = word_list("ru").get(modern, 0.0)
    faults = len(re.findall("(?<=.)[А-Я]|ё|и(?=[аеийоюя])|^[^тТ]ѣ$", text))
    if is_whole:
        faults += bool(re.search("[бвгджзклмнпрстфхцчшщ]$", text))
    return score + (LISTED + zipf - 3 if zipf and is_whole else 0.0) - 2 * CHANGE * faults
