"""What glyphs show where the PDF does not say: symbol fonts give letters or private codes, and others nothing."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import pymupdf

_UNICODE_NAME = re.compile(r"uni([0-9A-F]{4})(\..*)?")


def _table(codes: str, shown: str) -> dict[str, str]:
    return dict(zip(codes, shown, strict=True))


def _private(table: dict[str, str]) -> dict[str, str]:
    return {chr(0xF000 + ord(code)): shown for code, shown in table.items()}


_DINGBATS = _table("345678Hlmnopqrstu", "✓✔✕✖✗✘★●❍■☐☐☐☐▲▼◆")
# Where a PDF gives the standard font no encoding, MuPDF takes a glyph's name, such as a73, for the character 73.
# The glyph's id tells these from the characters of those codes.
MISNAMED_DINGBATS = dict(
    zip(
        zip("\x13\x14\x15\x16\x17\x18#GHIJKLMN", (*range(20, 26), 41, *range(77, 81), 82, 84, 85, 86), strict=True),
        "✓✔✕✖✗✘★●❍■☐☐▲▼◆",
        strict=True,
    )
)
_WINGDINGS = _table('"(*lmnopqruvw\x9f\xa1\xa7\xa8\xab\xd8\xe0\xe8\xf0', "✂☎✉●❍■☐☐☐☐◆❖⬥•○▪☐★➢→➔⇨")
_WINGDINGS |= _table("x\xfb\xfc\xfd\xfe", "☒✗✓☒☒")
_WINGDINGS_2 = _table("OPQRST\x97\xa3", "✗✓☒☒☒☒•☐")
_SYMBOL = {char: char for char in "!#%&()+,./0123456789:;<=>?[]_{|}"}
_SYMBOL |= _table("abcdefghijklmnopqrstuvwxyz", "αβχδεφγηιϕκλμνοπθρστυϖωξψζ")
_SYMBOL |= _table("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ")
_SYMBOL |= _table("*-~\xa2\xa3\xa5\xa8\xab\xac\xad\xae\xaf\xb0\xb1\xb2\xb3\xb4\xb5\xb6", "∗−∼′≤∞♦↔←↑→↓°±″≥×∝∂")
_SYMBOL |= _table("\xb7\xb8\xb9\xba\xbb\xbe\xce\xd2\xd3\xd4\xd6\xd7\xde\xe2\xe3\xe4\xe5\xf2", "•÷≠≡≈—∈®©™√⋅⇒®©™∑∫")
_FONTS = (
    ("dingbats|zadb", _DINGBATS | _private(_DINGBATS)),
    ("wingdings.?2", _WINGDINGS_2 | _private(_WINGDINGS_2)),
    ("wingdings(?!.?3)", _WINGDINGS | _private(_WINGDINGS)),
    (r"(^|\+|open)symbol", _private(_SYMBOL)),
)


@lru_cache(maxsize=256)
def symbols_of(font: str) -> dict[str, str]:
    return next((table for name, table in _FONTS if re.search(name, font, re.IGNORECASE)), {})


def named_glyphs(page: Any, font: str, ids: Iterable[int]) -> dict[int, str]:
    """The characters that an embedded font's own glyph names stand for, such as `uni0644.init`."""
    # MuPDF cuts long names short, and drops the prefix of a subset.
    xrefs = {xref for xref, _, _, name, *_ in page.get_fonts() if _plain(name.split("+")[-1]).startswith(_plain(font))}
    data = page.parent.extract_font(xrefs.pop())[3] if len(xrefs) == 1 else b""
    try:
        face = pymupdf.Font(fontbuffer=data).this if data else None
    except pymupdf.mupdf.FzErrorBase:
        face = None
    names = {each: pymupdf.mupdf.fz_get_glyph_name2(face, each) for each in ids} if face else {}
    return {each: chr(int(match[1], 16)) for each, name in names.items() if (match := _UNICODE_NAME.fullmatch(name))}


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name))
