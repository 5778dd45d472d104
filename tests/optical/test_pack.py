import random
import re

import pytest

from ocr_eval_mcp.optical import stream
from ocr_eval_mcp.optical.pages import drawable
from tests.support import FIXTURES, ROOT, pictures_of


def unpack(cells):
    """Reads the stream by the legend alone."""

    def run(colour):
        return f"[{chr(colour)}-{chr(colour + 0x7F)}]+"

    def plain(marks):
        return "".join(chr(ord(char) % 0x80) for char in marks)

    def unescape(match):
        codes = re.findall("t|r|u[0-9a-f]+", plain(match[0]))
        return "".join({"t": "\t", "r": "\r"}.get(code) or chr(int(code[1:], 16)) for code in codes)

    banner, *rest = re.split(f"({run(stream.NUMBER)})", cells)
    numbers, lines = [], []
    for marks, line in zip(rest[::2], rest[1::2], strict=True):
        found = plain(marks).split()
        line = re.sub(f"^{run(stream.INDENT)}", lambda match: " " * int(plain(match[0])), line)
        numbers += map(int, found)
        lines += [""] * (len(found) - 1) + [re.sub(run(stream.ESCAPE), unescape, line)]
    assert numbers == list(range(1, len(lines) + 1))
    return plain(banner).strip(), "\n".join(lines)


def test_the_stream_gives_the_exact_source_back_and_holds_only_what_can_be_drawn():
    chance = random.Random(4)
    marks = [chr(colour + ord(char)) for colour in stream.COLOURS for char in "1ut "]
    alphabet = [*"ab1u f\t\r\n\n    éЖ港😀\0\xa0\u0301\u2028", *marks]
    for _ in range(2000):
        text = "".join(chance.choices(alphabet, k=chance.randint(0, 40)))
        cells = "".join(stream.pack("a.txt", text, drawable()))
        assert unpack(cells) == ("a.txt", text)
        assert all(
            char in drawable() or (0xE000 <= ord(char) < 0xE200 and chr(ord(char) % 0x80) in drawable())
            for char in cells
        )


def test_source_code_packs_to_a_quarter_and_comes_in_parts(server):
    job = {"paths": sorted(ROOT.glob("src/**/*.py"))}
    text = "".join(path.read_text("utf-8") for path in job["paths"])
    estimate = server.raw("pack_text", text=text, estimate_only=True, price_per_million_tokens=2)
    facts = server.answer("pack_text", estimate)
    assert (pictures_of(estimate), facts["text_is_cheaper"], facts["as_text"]["cost"]) == (
        [],
        False,
        facts["as_text"]["tokens"] * 2 / 1e6,
    )
    assert max(each["share_of_text"] for each in facts["as_pictures"].values()) <= 0.25
    first = server.raw("pack_text", text=text)
    assert {picture.size for picture in pictures_of(first)} == {(1536, 1536)}
    assert "Truncated" in server.answer("pack_text", first)["note"]
    pages = [page for reply in server.replies("pack_text", text=text, max_pages=3) for page in reply["pages"]]
    assert ([page["page"] for page in pages], pages[-1]["last_line"]) == (
        list(range(1, facts["pages_total"] + 1)),
        text.count("\n") + 1,
    )


def test_a_short_text_is_cheaper_as_text_and_a_binary_file_is_refused(server):
    result = server.call("pack_text", paths=[FIXTURES / "receipt.gt.txt", FIXTURES / "receipt.png"])
    assert (result["text_is_cheaper"], result["pages"][0]["first_file"], result["failures"][0]["error"]["code"]) == (
        True,
        "receipt.gt.txt",
        "invalid_text",
    )
    assert server.error("pack_text", paths=[FIXTURES / "receipt.png"]).code == "invalid_text"


def test_pages_of_random_characters_fit_in_a_reply(server):
    text = "".join(random.Random(0).choices(sorted(drawable()), k=120_000))
    replies = server.replies("pack_text", text=text)
    assert [page["page"] for reply in replies for page in reply["pages"]] == [1, 2, 3]


@pytest.mark.parametrize(("characters", "side", "tokens"), [(3000, 384, 258), (4000, 416, 1032), (58_000, 1536, 1032)])
def test_a_square_over_384_pixels_counts_as_four_tiles(server, characters, side, tokens):
    result = server.call("pack_text", text="a" * characters)
    assert [page["side"] for page in result["pages"]] == [side]
    assert result["as_pictures"]["tiles_768"]["tokens"] == tokens
