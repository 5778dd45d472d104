import cProfile
import re

import pytest

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.geometry import Box
from ocr_eval_mcp.model import Line, Page, Word, join_words
from ocr_eval_mcp.search.locate import Locator, Query
from ocr_eval_mcp.search.phrases import matching_lines
from tests.support import FIXTURES

FORM = """Invoice INV-2041      Date:12/03/2026
Subtotal 30.65
T0TAL : 36.78 EUR paid in cash
Customer name         Town
Ada Winterbourne      Lower Harbour
Remarks:
ring twice, then wait
and knock. End of form"""


def laid_out(text, confidence=None, source="ocr"):
    def line(row, text):
        return Line(
            tuple(
                Word(word[0], Box(10 * word.start(), 30 * row, 10 * word.end(), 30 * row + 20), confidence)
                for word in re.finditer(r"\S+", text)
            )
        )

    return Page("test", 900, 900, tuple(line(*each) for each in enumerate(text.splitlines())), source=source)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"text": "winterboume"}, ["Winterbourne"]),
        ({"text": "winterboume", "max_edits": 0}, []),
        ({"text": "INV-2O41"}, ["INV-2041"]),
        ({"text": "INV-2047"}, []),
        ({"text": "wait and knock"}, ["wait and knock."]),
        ({"text": "town | twice|Ada Winterbourne|Ada|"}, ["Town", "Ada Winterbourne", "twice,"]),
        ({"regex": r"\d+\.\d\d"}, ["30.65", "36.78"]),
        ({"anchor": "Total"}, ["36.78 EUR paid in cash"]),
        ({"anchor": "total:", "take_words": 1}, ["36.78"]),
        ({"anchor": "Total", "offset_words": 1, "stop_at": "in"}, ["EUR paid"]),
        ({"anchor": "Total", "regex": "[A-Z]{3}"}, ["EUR"]),
        ({"anchor": "Date"}, ["12/03/2026"]),
        ({"anchor": "EUR", "direction": "before", "take_words": 1}, ["36.78"]),
        ({"anchor": "cash", "direction": "before", "stop_at": "EUR"}, ["paid in"]),
        ({"anchor": "Customer name", "direction": "below"}, ["Ada Winterbourne"]),
        ({"anchor": "Town", "direction": "below", "take_words": 1}, ["Lower"]),
        ({"anchor": "Ada", "direction": "above"}, ["Customer name"]),
        ({"anchor": "Remarks", "stop_at": "End of"}, ["ring twice, then wait and knock."]),
        ({"anchor": "Remarks", "same_line_only": True}, []),
        ({"anchor": "form"}, []),
        ({"anchor": "Invoice", "direction": "above"}, []),
    ],
)
def test_queries(query, expected):
    locator = Locator(laid_out(FORM))
    assert [join_words(locator.words[at] for at in span) for span in locator.find(Query(**query)).matches] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("12.50", ["12.50", "12,50"]), ("1250", ["1250", "1,250"]), ("Li", ["Li's", "Li-Smith"])],
)
def test_another_number_is_no_match_but_a_compound_is(text, expected):
    locator = Locator(laid_out("12.50 and 12,50 and 1250 and 1,250 and 125.0\nLi's Lion Li-Smith"))
    assert [join_words(locator.words[at] for at in span) for span in locator.find(Query(text=text)).matches] == expected


def found(page, **query):
    locator = Locator(page)
    spans = locator.find(Query(**query))
    return [[join_words(locator.words[at] for at in span) for span in each] for each in (spans.matches, spans.near)]


@pytest.mark.parametrize(
    ("confidence", "source", "taken"),
    [
        (None, "text_layer", []),
        (0.99, "text_layer", ["Mi1ler", "rniller"]),
        (0.99, "ocr", ["Mi1ler", "rniller"]),
        (0.85, "ocr", ["Mi1ler", "rniller", "Millcr"]),
        (0.5, "ocr", ["Mi1ler", "rniller", "Millcr", "Muller", "filler"]),
    ],
)
def test_a_near_match_is_taken_only_where_ocr_could_have_misread_it(confidence, source, taken):
    words = ["Miller", "Mi1ler", "rniller", "Millcr", "Muller", "filler", "JohnMiller"]
    matches, near = found(laid_out("\n".join(words), confidence, source), text="Miller")
    assert matches == ["Miller", *taken]
    assert near == words[len(matches) :]


@pytest.mark.parametrize("word", ["Winterbourne²", "¹Winterbourne", "cv_winterbourne_2.pdf"])
def test_a_footnote_mark_or_an_underscore_does_not_hide_a_word(word):
    assert Locator(laid_out(f"See {word} here")).find(Query(text="Winterbourne")).matches == [range(1, 2)]


def test_max_edits_takes_near_matches_and_a_near_anchor_is_listed():
    page = laid_out("Miller 12\nMuller 34", source="text_layer")
    assert found(page, text="Miller", max_edits=1) == [["Miller", "Muller"], []]
    assert found(page, anchor="Miller") == [["12"], ["34"]]


@pytest.mark.parametrize(
    "query",
    [{"direction": "below"}, {"stop_at": "Item"}, {"stop_at": "End", "take_words": 9, "text": "Rope"}, {"regex": "R"}],
)
def test_work_grows_in_step_with_the_page(query):
    def calls(rows):
        locator, profile = Locator(laid_out("Item Rope   Item Rope   Item Rope\n" * rows)), cProfile.Profile()
        assert len(profile.runcall(locator.find, Query(anchor="Item", **query)).matches) >= 3 * (rows - 1)
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(800) < 5 * calls(200)


def test_values_that_overlap_without_end_are_refused():
    with pytest.raises(OcrError, match="the limit is"):
        found(laid_out("Item Rope\n" * 2000 + "End"), anchor="Item", stop_at="End")


@pytest.mark.parametrize(
    ("pattern", "code"), [("(a|aa)+$", "timeout"), ("(", "invalid_argument"), ("((a{999}){999}){999}", "too_large")]
)
def test_a_bad_pattern_is_stopped(pattern, code):
    with pytest.raises(OcrError) as caught:
        Locator(laid_out("a" * 80 + "!")).find(Query(regex=pattern))
    assert caught.value.problem.code == code


@pytest.mark.parametrize(
    ("query", "count"), [("2041", 1), ("2047", 0), ("cash paid", 1), ("town | knock", 2), ("town knock", 0)]
)
def test_find_counts_matching_lines(query, count):
    assert matching_lines(laid_out(FORM).lines, query)[1] == count


def test_find_returns_only_matching_lines_and_their_neighbours(server):
    result = server.call("batch_ocr", paths=[FIXTURES / "receipt.png", FIXTURES / "letter.png"], find="BRASS HOOCKS")
    assert [each["text"] for each in result["results"]] == ["Lamp oil 7.25\nBrass hooks 4.90\nSubtotal 30.65"]
    result = server.call("ocr_pdf", path=FIXTURES / "scanned.pdf", find="railway")
    assert ([page["page"] for page in result["pages"]], result["match_count"], result["pages_done"]) == ([2], 1, 2)


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("email", "Write to ann.miller@example.org, or call", ["ann.miller@example.org,"]),
        ("email", "ann @ example. com now", ["ann @ example. com"]),
        ("email", "x@mail.example.co.uk. Then we", ["x@mail.example.co.uk."]),
        ("email", "2 @ 3.50 each", []),
        ("iban", "IBAN: DE89 3704 0044 0532 0130 00 BIC COBADEFF", ["DE89 3704 0044 0532 0130 00"]),
        ("iban", "GB29 NWBK 6016 1331\n9268 19\n12 Harbour Road", ["GB29 NWBK 6016 1331 9268 19"]),
        ("iban", "DE89 3704 OO44 0532 O130 00", ["DE89 3704 OO44 0532 O130 00"]),
        ("iban", "MT84 MALT 0110 0001 2345 MTLC AST0 01S PAID", ["MT84 MALT 0110 0001 2345 MTLC AST0 01S"]),
        ("iban", "NO 12 HARBOUR ROAD, at 12 noon on the third of May", []),
        ("long_number", "card 4111 1111 1111 1111 exp", ["4111 1111 1111 1111"]),
        ("long_number", "Tel +44 (0)20 7946 0958 or 06.12.34.56.78", ["+44 (0)20 7946 0958", "06.12.34.56.78"]),
        ("long_number", "Account 12345678 12.50", ["12345678"]),
        ("long_number", "20417 12/03/2026 and 2026-03-12 14:30 and 1914-1918", []),
        ("long_number", "18.50 7.25 4.90 1,234,567.00", []),
    ],
)
def test_ready_patterns(pattern, text, expected):
    assert found(laid_out(text), patterns=(pattern,))[0] == expected


def test_patterns_add_to_the_text_and_a_match_inside_another_counts_once():
    page = laid_out("Miller pays to DE89 3704 0044 0532 0130 00")
    matches, _ = found(page, text="Miller", patterns=("iban", "long_number"))
    assert matches == ["Miller", "DE89 3704 0044 0532 0130 00"]


def test_a_short_surname_and_a_name_in_an_address_are_listed():
    page = laid_out("Li Wei wrote to Ann Okonkwo, as Mr Li said,\nat aokonkwo@example.org and li.w@example.org in Lima")
    assert found(page, text="Li Wei|Ann Okonkwo")[1] == ["Li", "aokonkwo@example.org", "li.w@example.org"]


def test_part_of_a_name_is_listed_where_it_has_a_capital():
    page = laid_out("The Times: Tom Reed met Mr Reed's aunt in the reeds, by a reed.\nO'Neill, Anne-Marie\nThe end")
    matches, near = found(page, text="tom reed|Anne-Marie O'Neill|The Times")
    assert (matches, near) == (["The Times:", "Tom Reed"], ["Reed's", "O'Neill,", "Anne-Marie"])
