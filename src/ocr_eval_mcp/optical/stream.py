"""Text as a stream of cells, one for each glyph on the page. Nothing is lost.

Marks live in a private-use block, a copy of ASCII for each colour. Text that holds them is escaped like any other
character that cannot be drawn, so a mark in the stream is always ours.
"""

from collections.abc import Collection

NUMBER, INDENT, ESCAPE, BANNER = COLOURS = tuple(0xE000 + 0x80 * colour for colour in range(4))
SHORT_ESCAPES = {"\t": "t", "\r": "r"}

_TINTS = {base: {code: base + code for code in range(0x80)} for base in COLOURS}


def tinted(text: str, colour: int) -> str:
    return text.translate(_TINTS[colour])


def ascii_name(name: str) -> str:
    return name.encode("unicode_escape").decode()


def pack(name: str, text: str, drawable: Collection[str]) -> list[str]:
    """A banner with the name; then, for each line, its number, its count of leading spaces, and the rest."""
    escapes = {
        ord(char): tinted(SHORT_ESCAPES.get(char) or f"u{ord(char):x}", ESCAPE)
        for char in set(text) - set(drawable) - {"\n"}
    }
    pieces = [tinted(f" {ascii_name(name)} ", BANNER)]
    for number, line in enumerate(text.translate(escapes).split("\n"), 1):
        rest = line.lstrip(" ")
        # An empty line ends in a space of the number's colour, which keeps it apart from the next number.
        indent = tinted(str(len(line) - len(rest)), INDENT) if rest != line else ""
        pieces.append(tinted(f"{number}{'' if line else ' '}", NUMBER) + indent + rest)
    return pieces
