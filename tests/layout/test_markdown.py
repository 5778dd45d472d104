from collections import Counter

import pytest
from lxml import html
from markdown_it import MarkdownIt

from fixtures.drawing import PROSE, new_pdf, scan, wrap, write, write_lines, write_rows
from ocr_eval_mcp.formats.markdown import markdown
from ocr_eval_mcp.formats.paragraphs import Unwrapper
from ocr_eval_mcp.model import Page, lines_of
from tests.support import assert_reads

ITEMS = ("Timber from the upper valley", "Salt from the southern marsh", "Coal for the reading room")


def paper():
    """Two columns, with a paragraph that runs from one into the other past a figure."""
    page = new_pdf()[0]
    write(page, 50, 35, "Journal of Harbour Studies, Vol. 12", 8)
    write(page, 120, 95, "Tides and Trade in a Small Harbour", 22, "tibo")
    write(page, 50, 140, "1. Introduction", 13, "tibo")
    y = write_lines(page, 50, 160, wrap(" ".join(PROSE[:7]), 235, 10), 10)
    write(page, 50, y + 16, "1.1 Cargoes", 11, "tibo")
    y = write_lines(page, 50, y + 34, wrap(" ".join(PROSE[7:10]), 235, 10), 10)
    y = write_lines(page, 60, y + 8, [f"•  {item}" for item in ITEMS], 10, leading=1.6)
    long = wrap(" ".join(PROSE[10:]), 235, 10)
    cut = next(at for at in range(10, len(long)) if long[at][0].islower())
    write_lines(page, 50, y + 8, long[:cut], 10)
    page.draw_rect((310, 130, 545, 280), fill=(0.7, 0.7, 0.7))
    write(page, 310, 296, "Figure 1. The quay at dawn.", 9, "tiit")
    write_lines(page, 310, 330, long[cut:], 10)
    write(page, 293, 810, "17", 9)
    expected = [
        "# Tides and Trade in a Small Harbour",
        "## 1. Introduction",
        " ".join(PROSE[:7]),
        "### 1.1 Cargoes",
        " ".join(PROSE[7:10]),
        "\n".join(f"- {item}" for item in ITEMS),
        " ".join(PROSE[10:]),
        "Figure 1. The quay at dawn.",
    ]
    return page, "\n\n".join(expected)


@pytest.fixture
def read(server, tmp_path):
    """With lines, since a page's words would not fit in one reply."""

    def read(document, name="page.png", **arguments):
        document.save(tmp_path / name)
        return server.call("ocr_image", path=tmp_path / name, **arguments)

    return read


def rendered(text):
    return html.fromstring(f"<div>{MarkdownIt('commonmark').enable(['table', 'strikethrough']).render(text)}</div>")


def test_a_paper_has_its_headings_list_and_whole_paragraphs(read):
    page, expected = paper()
    assert read(page.parent, "paper.pdf", format="markdown")["text"] == expected


def test_so_has_its_scan(read):
    page, expected = paper()
    passages = read(scan(page), format="markdown")["text"].split("\n\n")
    for passage, wanted in zip(passages, expected.split("\n\n"), strict=True):
        assert_reads(passage, wanted, 2)
        assert passage[:3] == wanted[:3]


def test_blocks_hold_every_word_and_what_markdown_leaves_out(read):
    document = paper()[0].parent
    plain, result = read(document, "a.pdf"), read(document, "b.pdf", format="markdown")
    furniture = [(block["kind"], block["text"]) for block in result["blocks"] if block["kind"] in ("header", "footer")]
    assert furniture == [("header", "Journal of Harbour Studies, Vol. 12"), ("footer", "17")]
    assert Counter(word for block in result["blocks"] for word in block["text"].split()) == Counter(
        plain["text"].split()
    )
    assert "blocks" not in plain


@pytest.mark.parametrize(
    ("y", "text"),
    [(810, "Carried forward 1,250.00"), (35, "Account number: 0042-7719"), (810, "Payment is due by 30 June.")],
)
def test_a_total_a_field_or_a_sentence_in_the_margin_is_no_furniture(read, y, text):
    page = paper()[0]
    write(page, 430, y, text, 9)
    assert text in read(page.parent, "paper.pdf", format="markdown")["text"]


def test_a_footnote_does_not_divide_a_paragraph(read):
    page, lines = new_pdf()[0], wrap(" ".join(PROSE), 235, 10)
    cut = next(at for at in range(20, len(lines)) if lines[at][0].islower())
    y = write_lines(page, 50, 300, lines[:cut], 10)
    write(page, 50, y + 25, "* Written to the keeper, who has the ledger.", 8)
    write_lines(page, 310, 300, lines[cut:], 10)
    assert read(page.parent, "paper.pdf", format="markdown")["text"].split("\n\n")[0] == " ".join(PROSE)


@pytest.mark.parametrize(
    "text",
    ["# 1 fan", "> 5 m", "- 12.50", "+ VAT", "1. March", "2*3*4 a_b _c_", "[a](b) ![c](d)", "<script>x</script>", "---",
     "&amp; \\* `x` ~~y~~", "a | b", "===", "<5 and <b"],
)  # fmt: skip
def test_a_documents_own_characters_stay_text(text):
    shown = rendered(markdown(Page("test", 9, 9, lines_of(f"Note\n{text}"))))
    assert shown.text_content().split() == ["Note", *text.split()]
    assert {element.tag for element in shown.iter()} <= {"div", "p", "br"}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["the light-", "house keeper"], "the lighthouse keeper"),
        (["a well-", "known pilot"], "a well-known pilot"),
        (["the Anglo-", "Dutch war"], "the Anglo-Dutch war"),
        (["pre-", "and post-war"], "pre- and post-war"),
        (["pages 12-", "14"], "pages 12-14"),
        (["a balance of -", "12"], "a balance of - 12"),
        (["港口办", "公室"], "港口办公室"),
    ],
)
def test_a_hyphen_at_the_end_of_a_line_goes_only_from_a_divided_word(lines, expected):
    assert Unwrapper(Page("test", 9, 9, lang="en"))(lines) == expected


def test_find_gives_whole_blocks(server, tmp_path):
    paper()[0].parent.save(tmp_path / "a.pdf")
    result = server.call("ocr_pdf", path=tmp_path / "a.pdf", format="markdown", find="watchman")
    assert result["full_text"].split("\n")[1:-2] == [" ".join(PROSE[7:10])]


def test_cursors_cut_between_blocks_and_rows(server, tmp_path):
    page = new_pdf(595, 2600)[0]
    y = 60
    for sentence in PROSE * 2:
        y = write_lines(page, 50, y, wrap(sentence, 300, 10), 10) + 10
    write_rows(page, (50, 250, 350, 450), y + 20, [(f"Barge {n}", f"{n}.50", f"{n}.75", str(n)) for n in range(90)], 6)
    page.parent.save(tmp_path / "a.pdf")
    arguments = {"path": tmp_path / "a.pdf", "format": "markdown"}
    whole = server.call("ocr_image", detail="text", **arguments)["text"]
    parts = [reply["text"] for reply in server.replies("ocr_image", detail="words", **arguments)]
    assert len(parts) > 2
    assert "".join(parts) == whole
    assert {part[-3:] for part in parts[:-1]} == {".\n\n", " |\n"}
