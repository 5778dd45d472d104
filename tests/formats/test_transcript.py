import pytest

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.formats import layout
from ocr_eval_mcp.formats.transcript import parse_transcript
from ocr_eval_mcp.model import Line, Page, Word

ALTO = """<?xml version="1.0" encoding="UTF-8"?>
<alto xmlns="http://www.loc.gov/standards/alto/ns-v3#"><Layout><Page><PrintSpace><TextBlock>
<TextLine><String CONTENT="Salt &amp;"/><SP/><String CONTENT="tim" SUBS_CONTENT="timber"/><HYP CONTENT="-"/></TextLine>
<!-- a note --><TextLine><String CONTENT="ber" SUBS_CONTENT="timber"/></TextLine>
</TextBlock></PrintSpace></Page></Layout></alto>"""
PAGE = """<pc:PcGts xmlns:pc="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"><pc:Page>
<pc:ReadingOrder><pc:OrderedGroup><pc:RegionRefIndexed index="10" regionRef="a"/>
<pc:RegionRefIndexed index="2" regionRef="b"/></pc:OrderedGroup></pc:ReadingOrder>
<pc:TextRegion id="a"><pc:TextEquiv><pc:Unicode>ber</pc:Unicode></pc:TextEquiv></pc:TextRegion>
<pc:TextRegion id="b"><pc:TextLine><pc:TextEquiv index="2"><pc:Unicode>wrong</pc:Unicode></pc:TextEquiv>
<pc:TextEquiv index="1"><pc:Unicode>Salt &amp; tim-</pc:Unicode></pc:TextEquiv></pc:TextLine>
<pc:TextEquiv><pc:Unicode>Salt &amp; tim-</pc:Unicode></pc:TextEquiv></pc:TextRegion></pc:Page></pc:PcGts>"""
HOCR = """<!DOCTYPE html><html><head><title>scan</title></head><body><div class='ocr_page'><p class='ocr_par'>
<span class='ocr_header'><span class='ocrx_word'><b>Salt</b></span><span class='ocrx_word'>&amp;</span>
<span class='ocrx_word'>tim-<span id='lstm_choices_1_1'>tirn</span></span></span>
<br><span class='ocr_line'>ber</span></div>"""


@pytest.mark.parametrize("markup", [ALTO, PAGE, HOCR])
def test_markup_gives_its_text_as_printed(markup):
    assert parse_transcript(markup, "").text == "Salt & tim-\nber"


def test_text_that_starts_with_a_bracket_is_text():
    assert parse_transcript("<illegible> and so on", "").text == "<illegible> and so on"


@pytest.mark.parametrize(
    ("text", "pages"), [("a\fb\f", {1: "a", 2: "b"}), ("--- page 4 ---\na\n--- page 7 ---\nb", {4: "a\n", 7: "b"})]
)
def test_page_breaks(text, pages):
    assert parse_transcript(text, "").pages == pages


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ALTO.replace("<alto ", '<!DOCTYPE alto [<!ENTITY x SYSTEM "secret.txt">]><alto '), "entities"),
        (ALTO[:-30], "damaged"),
        (ALTO.replace("UTF-8", "ISO-8859-2").replace("Salt", "Sól"), "ISO-8859-2"),
        ('<?xml version="1.0"?><TEI>words</TEI>', "holds no page"),
        (HOCR.replace("<br>", "<b>" * 300), "nested too deeply"),
        ("{\\rtf1 words}", "RTF"),
    ],
    ids=["entities", "cut short", "encoding", "other XML", "too deep", "RTF"],
)
def test_what_cannot_be_read_names_its_cause(text, cause):
    with pytest.raises(OcrError, match=cause):
        parse_transcript(text, "truth")


def alto(line):
    strings = "".join("<SP/>" if word == " " else f'<String CONTENT="{word}"/>' for word in line.split("|"))
    return f"<alto><Layout><Page><TextLine>{strings}</TextLine></Page></Layout></alto>"


def hocr(line):
    spans = "".join(word if word == " " else f"<span class='ocrx_word'>{word}</span>" for word in line.split("|"))
    return hocr_page(f"<span class='ocr_line'>{spans}</span>")


def hocr_page(body):
    return f"<html><head><title/></head><body><div class='ocr_page'>{body}</div></body></html>"


def element(tag, text="", inner="", attributes=""):
    own = f"<TextEquiv><Unicode>{text}</Unicode></TextEquiv>" if text else ""
    return f"<{tag} {attributes}>{inner}{own}</{tag}>"


def page_xml(*regions):
    return f"<PcGts><Page>{''.join(regions)}</Page></PcGts>"


@pytest.mark.parametrize("markup", [alto, hocr])
@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("港|口|，|2024|年", "港口，2024年"),
        ("港|口| |开|门", "港口 开门"),
        ("salt|and|timber", "salt and timber"),
        ("salt| |and|New York", "salt and New York"),
        ("用|Open|Street|图", "用Open Street图"),
        ("항구|사무소", "항구 사무소"),
    ],
)
def test_an_unmarked_space_is_implied_except_in_chinese(markup, line, text):
    assert parse_transcript(markup(line), "").text == text


@pytest.mark.parametrize("write", [layout.alto, layout.hocr])
def test_our_own_markup_gives_back_the_text(write):
    words = [Word("港"), Word("口", joined=True), Word("10"), Word("⁻³", joined=True), Word("m"), Word("门")]
    page = Page("any", 9, 9, (Line(tuple(words)),))
    assert parse_transcript(write("a.png", [(1, page)]).decode(), "").text == "港口 10⁻³ m 门"


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("<p class='ocr_par'>salt</p><p class='ocr_par'><span class='ocr_line'>tar</span></p>", "salt\ntar"),
        ("<span class='ocr_line'>salt <span class='ocrx_word'>tar</span></span>", "salt tar"),
        ("<span class='ocrx_word'>\n <i class='ocrx_cinfo'>o</i>\n <i class='ocrx_cinfo'>k</i>\n</span> go", "ok go"),
        ("<span class='alternatives'><ins>salt</ins><del>sail</del></span>", "salt"),
    ],
    ids=["paragraph without lines", "text beside words", "letters", "alternatives"],
)
def test_hocr_gives_all_its_text_once(body, text):
    assert parse_transcript(hocr_page(body), "").text == text


def test_an_hocr_page_that_is_not_closed_ends_at_the_next():
    assert parse_transcript(hocr_page("salt<div class='ocr_page'>tar"), "").pages == {1: "salt", 2: "tar"}


def transkribus_cell(row, column, text):
    return element("TableCell", inner=element("TextLine", text), attributes=f'row="{row}" col="{column}"')


def standard_cell(row, column, text):
    return element("TextRegion", text, f'<Roles><TableCellRole rowIndex="{row}" columnIndex="{column}"/></Roles>')


@pytest.mark.parametrize("cell", [transkribus_cell, standard_cell])
def test_a_page_table_is_read_by_rows_in_its_place(cell):
    cells = cell(0, 0, "Rope") + cell(1, 0, "Oil") + cell(0, 1, "18") + cell(1, 1, "7")
    markup = page_xml(
        '<ReadingOrder><OrderedGroup><RegionRefIndexed index="0" regionRef="t"/></OrderedGroup></ReadingOrder>',
        element("TextRegion", "Paid"),
        element("TableRegion", inner=cells, attributes='id="t"'),
    )
    assert parse_transcript(markup, "").text.split() == ["Rope", "18", "Oil", "7", "Paid"]


@pytest.mark.parametrize(("own", "text", "warnings"), [("a b", "a\nb", 0), ("", "a\nb", 0), ("a c", "a c", 1)])
def test_a_page_regions_own_text_counts_where_it_differs(own, text, warnings):
    lines = element("TextLine", "a") + element("TextLine", inner=element("Word", "b"))
    transcript = parse_transcript(page_xml(element("TextRegion", own, lines)), "")
    assert transcript.text == text
    assert len(transcript.warnings) == warnings


def test_repetitive_markup_is_read_in_one_pass():
    """At these sizes, quadratic work would take hours."""
    plain = "<p " + "class=a " * 500_000
    assert parse_transcript(plain, "").text == plain
    attributes = " ".join(f"a{number}=1" for number in range(900_000))
    assert parse_transcript(hocr_page(f"<p {attributes}>salt</p>"), "").text == "salt"
