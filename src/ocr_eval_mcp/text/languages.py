"""Language codes, scripts, and each engine's names for them."""

import re
import unicodedata
from typing import NamedTuple

from ocr_eval_mcp.errors import OcrError, did_you_mean


class Language(NamedTuple):
    code: str
    tesseract: str
    finereader: str
    script: str


def _table(script: str, rows: str) -> list[Language]:
    return [Language(*row.split(":"), script) for row in rows.split()]  # type: ignore[call-arg]


# Within a script, the most widely used language comes first.
LANGUAGES = {
    language.code: language
    for language in (
        *_table(
            "Latin",
            """en:eng:English de:deu:German fr:fra:French es:spa:Spanish it:ita:Italian pt:por:PortugueseStandard
            nl:nld:Dutch pl:pol:Polish cs:ces:Czech sk:slk:Slovak sl:slv:Slovenian hr:hrv:Croatian ro:ron:Romanian
            hu:hun:Hungarian da:dan:Danish sv:swe:Swedish no:nor:Norwegian fi:fin:Finnish is:isl:Icelandic
            et:est:Estonian lv:lav:Latvian lt:lit:Lithuanian tr:tur:Turkish ca:cat:Catalan eu:eus:Basque
            gl:glg:Galician ga:gle:Irish cy:cym:Welsh sq:sqi:Albanian af:afr:Afrikaans id:ind:Indonesian
            ms:msa:Malay sw:swa:Swahili tl:fil:Tagalog la:lat:Latin mt:mlt:Maltese bs:bos:Croatian
            az:aze:AzeriLatin uz:uzb:UzbekLatin eo:epo:Esperanto""",
        ),
        # Latin letters too, but RapidOCR mistakes many of them, and Tesseract has a pack of its own for them.
        *_table("Fraktur", "de-Latf:frk:"),
        # Latin letters, but with tone marks that RapidOCR's alphabet lacks.
        *_table("Vietnamese", "vi:vie:Vietnamese"),
        *_table("Han", "zh:chi_sim:ChinesePRC zh-tw:chi_tra:ChineseTaiwan"),
        *_table("Japanese", "ja:jpn:Japanese"),
        *_table("Hangul", "ko:kor:Korean"),
        *_table(
            "Cyrillic",
            """ru:rus:Russian uk:ukr:Ukrainian bg:bul:Bulgarian sr:srp:SerbianCyrillic be:bel:Belarusian
            mk:mkd:Macedonian kk:kaz:Kazakh mn:mon:Mongol""",
        ),
        *_table("Greek", "el:ell:Greek"),
        *_table("Arabic", "ar:ara:Arabic fa:fas:Farsi ur:urd:"),
        *_table("Hebrew", "he:heb:Hebrew yi:yid:Yiddish"),
        *_table("Devanagari", "hi:hin: mr:mar: ne:nep: sa:san:"),
        *_table("Thai", "th:tha:Thai"),
        *_table("Armenian", "hy:hye:ArmenianEastern"),
        *_table("Georgian", "ka:kat:"),
        *_table("Bengali", "bn:ben:"),
        *_table("Tamil", "ta:tam:"),
        *_table("Telugu", "te:tel:"),
        *_table("Kannada", "kn:kan:"),
        *_table("Malayalam", "ml:mal:"),
        *_table("Gujarati", "gu:guj:"),
        *_table("Gurmukhi", "pa:pan:"),
        *_table("Khmer", "km:khm:"),
        *_table("Ethiopic", "am:amh:"),
    )
}
FRAKTUR = "de-Latf"
RAPIDOCR_SCRIPTS = ("Latin", "Fraktur", "Han", "Japanese")
LATIN_SCRIPTS = ("Latin", "Fraktur", "Vietnamese")
_ALIASES = {language.tesseract.replace("_", "-"): code for code, language in LANGUAGES.items()} | {
    "ger": "de", "fre": "fr", "dut": "nl", "cze": "cs", "slo": "sk", "rum": "ro", "gre": "el", "per": "fa",
    "zho": "zh", "chi": "zh", "nb": "no", "nn": "no", "nob": "no", "zh-hant": "zh-tw", "zh-hk": "zh-tw",
    "de-latf": FRAKTUR, "deu-latf": FRAKTUR,
}  # fmt: skip

_UNSPACED = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


def is_unspaced(text: str) -> bool:
    """Whether the text has a character of Chinese or Japanese, which put no spaces between words."""
    return _UNSPACED.search(text) is not None


def is_in_script(char: str, script: str) -> bool:
    """Whether this is a letter or a mark of a script whose letters Unicode names after it, as it does Cyrillic."""
    name = "LATIN" if script in LATIN_SCRIPTS else script.upper()
    return unicodedata.category(char)[0] in "LM" and unicodedata.name(char, "").startswith(name)


def has_right_to_left(text: str) -> bool:
    return _RIGHT_TO_LEFT.search(text) is not None


def is_right_to_left(text: str) -> bool:
    """By its letters: Arabic digits run from the left."""
    return 2 * sum(map(str.isalpha, _RIGHT_TO_LEFT.findall(text))) > sum(map(str.isalpha, text))


def split_words(text: str) -> list[str]:
    """Words, with each Chinese or Japanese character as one."""
    return _UNSPACED.sub(r" \g<0> ", text).split()


def parse_languages(value: str) -> tuple[str, ...]:
    """Our codes for a `lang` argument; none for `auto`."""
    if value.strip().lower() in ("", "auto"):
        return ()
    return tuple(dict.fromkeys(_code(part) for part in re.split(r"[+,]", value)))


def _code(given: str) -> str:
    tag = given.strip().lower().replace("_", "-")
    parts = tag.split("-")
    for name in (tag, "-".join(parts[:2]), parts[0]):
        if name in LANGUAGES or name in _ALIASES:
            return _ALIASES.get(name, name)
    names = {language.finereader.lower(): code for code, language in LANGUAGES.items()}
    guess = did_you_mean(tag, names, 0.7)
    hint = f"{guess}Use 'auto', or codes joined by '+' from: {', '.join(LANGUAGES)}."
    raise OcrError("invalid_argument", f"Unknown language '{given}'.", hint)
