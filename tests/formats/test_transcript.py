import pytest

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.formats.transcript import parse_transcript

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
        ("{\\rtf1 words}", "RTF"),
    ],
)
def test_what_cannot_be_read_names_its_cause(text, cause):
    with pytest.raises(OcrError, match=cause):
        parse_transcript(text, "truth")
