"""Russian in a cursive hand has the shapes of Latin letters, so a Latin recogniser makes "nobecmu" of "повести"."""

import heapq
import re

from ocr_eval_mcp.text.lexicon import letter_log_likelihood, word_list

# What was read, and the letters that have that shape, the likeliest first.
_SHAPES = {
    "a": "ая", "b": "вьб", "c": "с", "d": "бда", "e": "евя", "f": "в", "g": "дз", "h": "нк", "i": "йи", "j": "у",
    "k": "кн", "l": "лмв", "m": "тшм", "n": "плни", "o": "оьб", "p": "р", "q": "дфц", "r": "гчм", "s": "язьб",
    "t": "тн", "u": "имйшцл", "v": "ич", "w": "мшщ", "x": "хжн", "y": "уцч", "z": "зчг", "ß": "в", "δ": "б", "π": "пл",
    "A": "АЛ", "B": "В", "C": "С", "D": "Д", "E": "ЕВбЧ", "F": "Г", "G": "бв", "H": "Н", "I": "И", "J": "ГТ", "K": "К",
    "L": "Л", "M": "МП", "N": "ПЛИ", "O": "О", "P": "РФ", "R": "ЯК", "S": "бЯ", "T": "ТГП", "U": "ИШЦ", "V": "ИУ",
    "W": "Ш", "X": "ХЖ", "Y": "УЧ", "Z": "З", "0": "о", "2": "гч", "3": "зэ", "4": "чи", "5": "бь", "6": "вьб",
    "8": "вб", "9": "дя", "&": "в",
    "ul": "мш", "ll": "мш", "uu": "м", "le": "м", "li": "ни", "ui": "й", "vi": "й", "uy": "щ", "wy": "щ", "xc": "ж",
    "oi": "ы", "bi": "ы", "or": "ы", "ir": "ы", "ur": "ы", "61": "ы", "ro": "ю", "so": "ю", "io": "ю", "10": "ю",
}  # fmt: skip
_WORD = re.compile(r"[\w&]+")
# In nats: for each place down the list of shapes, and for a word of the list.
LESS_LIKE, LISTED = 0.7, 3.0
BEAM = 12


def as_russian(text: str) -> str:
    """A number stays as it is."""
    return _WORD.sub(lambda word: word[0] if word[0].isdigit() else _likeliest(word[0]), text)


def _likeliest(read: str) -> str:
    # For each count of characters read, the spellings so far with what their shapes cost.
    spellings: list[dict[str, float]] = [{"": 0.0}, *({} for _ in read)]
    for at in range(len(read)):
        for start, cost in heapq.nlargest(
            BEAM, spellings[at].items(), key=lambda both: _score(both[0], both[1], is_whole=False)
        ):
            for shape in dict.fromkeys((read[at], read[at : at + 2])):
                for place, letter in enumerate(_SHAPES.get(shape, shape if len(shape) == 1 else "")):
                    spelling = start + (letter.lower() if start and not read.isupper() else letter)
                    spellings[at + len(shape)].setdefault(spelling, cost + LESS_LIKE * (place + 2 * len(shape) - 2))
    return max(spellings[-1].items(), key=lambda both: _score(both[0], both[1], is_whole=True))[0]


def _score(spelling: str, cost: float, is_whole: bool) -> float:
    zipf = word_list("ru").get(spelling.lower(), 0.0) if is_whole else 0.0
    return letter_log_likelihood(spelling.lower(), "ru", is_whole) + (LISTED + zipf - 3 if zipf else 0.0) - cost
