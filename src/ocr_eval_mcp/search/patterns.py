"""Ready patterns for what is most often erased. They allow for OCR's stray spaces and look-alikes."""

from typing import Literal

Pattern = Literal["email", "iban", "long_number"]

# After a point and a space, only what does not start a sentence is the rest of the address.
_EMAIL = r"(?<![\w.%+'-])[\w.%+'-]++\s?[@＠]\s?(?:[\w-]++[.,])*[\w-]++(?:[.,]\p{L}{2,}| ?\.\s?\p{Ll}{2,4}\b)"

# With its length known, an IBAN can run on into the next line, and takes nothing that follows it.
_IBAN_LENGTHS = {
    15: "NO",
    16: "BE",
    18: "DK|FI|NL",
    19: "SI",
    20: "AT|EE|LT|LU",
    21: "CH|HR|LI|LV",
    22: "BG|DE|GB|IE|RS",
    24: "CZ|ES|RO|SA|SE|SK",
    25: "PT",
    26: "IS|TR",
    27: "FR|GR|IT|MC",
    28: "CY|HU|PL",
}
_CHECK_DIGITS = r" ?(?:\d[\dOoIl]|[OoIl]\d)"
_OF_KNOWN_LENGTH = "|".join(
    rf"(?i:{countries}){_CHECK_DIGITS}(?:[\s-]?[A-Za-z\d]){{{length - 4}}}"
    for length, countries in _IBAN_LENGTHS.items()
)
# Of another country, or with a character lost or added: up to the last group that has a digit.
_OF_ANY_LENGTH = rf"[A-Z]{{2}}{_CHECK_DIGITS}(?:[ -]?[A-Zol\d]){{10,31}}(?<=\d[A-Zol]*)"
_IBAN_START = r"(?:(?<![A-Za-z\d])|(?<=IBAN))(?=(?:[\sA-Za-z-]{0,7}\d){8})"
_IBAN = rf"{_IBAN_START}(?:{_OF_KNOWN_LENGTH}|{_OF_ANY_LENGTH})(?![A-Za-z\d])"

_YEAR = r"(?:1[89]|20)\d\d"
_DATE = rf"(?:\d\d?[-/.]\d\d?[-/.](?:{_YEAR}|\d\d)|{_YEAR}[-/.]\d\d[-/.]\d\d|{_YEAR}-{_YEAR})(?![-/.]?\d)"
_DIGIT = r"(?:\d|(?<=\d)[OoIl]|[OoIl](?=\d))"
_GROUPED = rf"\d(?:(?:[ ()/-]{{1,3}}(?!{_DATE}))?{_DIGIT}){{7,}}(?![.,:]?\d)"
_LONG_NUMBER = (
    rf"(?<!\d[.,:/-]?)(?!{_DATE})(?:{_GROUPED}|\d{{2,4}}(?:\.\d{{2,4}}){{2,}}(?<=[\d.]{{11}})(?![.,]?\d))|\d{{8,}}"
)

PATTERNS: dict[Pattern, str] = {"email": _EMAIL, "iban": _IBAN, "long_number": _LONG_NUMBER}
