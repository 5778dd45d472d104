"""The numbers of a text, which count for more than their few characters."""

import re
from collections import Counter

from ocr_eval_mcp.text.words import CURRENCY_SIGNS

# A dash after a letter, digit or other dash is no sign.
_NUMBER = re.compile(rf"(?P<sign>(?<![\w-])[-−–][{CURRENCY_SIGNS}]?)?(?P<digits>(?:(?<![\w.])\.)?\d++(?:[.,]\d++)*+)")


def numbers_in(text: str) -> Counter[str]:
    return Counter(("-" if found["sign"] else "") + found["digits"] for found in _NUMBER.finditer(text))
