import pytest

from ocr_eval_mcp.formats.transcript import parse_transcript


def reduced(text, name="page.md"):
    return parse_transcript(text, name, reduce_markup=True)


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("# Tide *tables*\n\n> **Salt** &amp; `tar` \\* [rope](a.html)", "Tide tables\nSalt & tar * rope"),
        ("3. salt\n3. tar\n\n7) rope\n\n- oil", "3. salt\n3. tar\n7) rope\noil"),
        (
            "Write to <ann@example.org>, <illegible> or <b and c>",
            "Write to <ann@example.org>, <illegible> or <b and c>",
        ),
        ("<title>\n**salt** <!-- tar", "<title>\nsalt <!-- tar"),
        ("##\xa0Salt\n\n-\xa0tar\n-\xa05.00", "Salt\ntar\n- 5.00"),
        ("seasoned tim-\nber", "seasoned tim-\nber"),
        ("| a | b |\n|:--|--:|\n|-|2 \\| 3|extra<br>cell|", "a b\n- 2 | 3 extra\ncell"),
        ("<table><tr><td>*1*</td>\n<td>2</td></tr><tr><td>3</td></tr></table>", "*1* 2\n3"),
        ("salt ![A ship](a.png) <img>A gull</img> <img alt='A quay' src=b.png>tar", "salt tar"),
        ("<div align='center'>\n# Salt\n</div>\n<page_number>7</page_number>", "Salt\n7"),
        ("[1]: Smith\n\n    **indented**", "[1]: Smith\nindented"),
        ("2*3*4 m<sup>2</sup>[^1]\n\n- 5.00", "2*3*4 m²¹\n- 5.00"),
        ("<table border><tr><td>1</td></tr></table>\n**salt** <img alt='p < 0.05'>", "1\nsalt"),
        ("| salt | 1 |\n| tar | 2 |", "salt 1\ntar 2"),
        ("- [x] paid\n- [ ] due", "☒ paid\n☐ due"),
        ("Here it is:\n```markdown\n# Salt\n```\n```\n# <b>code</b>\n```", "Here it is:\nSalt\n# <b>code</b>"),
    ],
)
def test_markdown_gives_what_is_printed(markdown, text):
    assert reduced(markdown).text == text


def test_html_gives_what_is_printed():
    html = """<!DOCTYPE html><html><head><meta charset="koi8-r"><title>scan</title><style>p > b {}</style></head>
    <body><!-- a > b --><h1>Ré<b>sumé</b></h1><p>*tim-<br>ber*<o:p></o:p><script>if (a<b) go()</script>
    <ol start=4><li><p>salt<li>tar</ol><table><tr><td>1<td>2</table>"""
    assert reduced(html, "page.HTM").text == "Résumé\n*tim-\nber*\n4. salt\n5. tar\n1 2"


@pytest.mark.parametrize(
    "text",
    [
        "```\nsalt tar\n```\n",
        "```markdown\nsalt *tar*",
        "```html\n<p>salt</p><p>tar</p>\n```",
        "```markdown\nsalt\n```text\ntar\n```\n```",
        "# salt\ntar",
        "salt\n## tar",
        "**salt** tar",
        "salt | tar\n--- | ---",
        "salt<br>tar",
    ],
)
def test_unmistakable_markup_is_removed_under_any_name(text):
    transcript = reduced(text, "page.txt")
    assert transcript.text.split() == ["salt", "tar"]
    assert transcript.markup_removed
    assert parse_transcript(text, "page.md").text == text


def test_marks_that_a_receipt_prints_are_not_markup():
    text = "*** COPY ***\n** PAID **\n### VOID ###\n- rope 2*3\n# ITEMS SOLD 3\n-----\na | b\n<illegible> ****1234"
    transcript = reduced(text, "page.txt")
    assert transcript.text == text
    assert not transcript.markup_removed


@pytest.mark.parametrize(
    "text",
    [
        "# salt\f*tar*",
        "```md\n# salt\f*tar*\n```",
        "```md\n# salt\n```\f```md\n*tar*\n```",
        "--- page 1 ---\n# salt\n--- page 2 ---\n*tar*",
    ],
)
def test_page_breaks_and_the_markup_itself_are_kept(text):
    transcript = reduced(text, "page.txt")
    assert transcript.pages == {1: "salt", 2: "tar"}
    assert "*tar*" in transcript.unreduced.pages[2]


@pytest.mark.parametrize("loop", ["> ", "- ", "1. ", "[", "*a ", "<div>", "<b><td>", "<!--", "|a|\n|-|\n"])
def test_nothing_is_lost_after_a_loop(loop):
    assert reduced(loop * 3000 + "\n\nsalt</b>").text.endswith("salt")
    assert "tar" in reduced(loop * 3000 + "tar").text
