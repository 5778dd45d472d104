import random
import unicodedata

import jiwer
import pytest

from fixtures.drawing import PROSE
from ocr_eval_mcp.formats.transcript import parse_transcript
from ocr_eval_mcp.fs.files import decode_text
from ocr_eval_mcp.scoring.metrics import Counts, graphemes, score
from ocr_eval_mcp.scoring.normalise import normalise
from ocr_eval_mcp.scoring.significance import interval, p_value

MODES = ("standard", "strict", "lenient")
WESTERN = [
    *" ".join(PROSE[:3]).split(),
    "été",
    "Größe",
    "garçon",
    "œuvre",
    "“así”",
    "5€",
    "naïve",
    "—",
    "Ångström",
    "l’île",
]


def garbled(chance, text, rate=0.08):
    return "".join(chance.choice(["", char * 2, "e", " ", "é"]) if chance.random() < rate else char for char in text)


def some_text(chance, words=WESTERN):
    return "".join(chance.choice(words) + chance.choice("    \n") for _ in range(chance.randint(1, 80)))


def test_a_worked_example():
    result = score("the quick brown fox", ["the quack fox ran"], "standard")
    assert (result.words.errors, result.words.rate, result.bag_errors) == (3, 0.75, 4)
    assert score("kitten", ["sitting"], "standard").chars == Counts(hits=4, substitutions=2, deletions=0, insertions=1)
    assert score("modern corn", ["modem com"], "standard").confusions == [("rn", "m", 2)]


@pytest.mark.parametrize(
    ("text", "length"),
    [("q\u0307\u0323", 1), ("👨‍👩‍👧", 1), ("🇩🇪", 1), ("कि", 1), ("\u1112\u1161\u11ab", 1), ("a\nb", 3)],
)
def test_a_character_is_a_grapheme_cluster(text, length):
    assert len(graphemes(text)) == length


def test_the_three_normalisations():
    text = "The “ﬁrst”\u00a0 Cafe\u0301 —\tlight-\r\nhouse.\r\n"
    assert [normalise(text, mode) for mode in MODES] == [
        "The “ﬁrst” Café — light- house.",
        "The “ﬁrst”\u00a0 Café —\tlight-\nhouse.\n",
        "the first café lighthouse",
    ]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1234.50", "123.450"),
        ("-5.00", "5.00"),
        ("−$5", "$5"),
        ("- 5.00", "5.00"),
        ("5.00-\nTotal", "5.00\nTotal"),
        ("(5.00)", "5.00"),
        ("温度-5", "温度5"),
        (".5", "5"),
        ("5%", "5"),
        ("1/12/26", "11/2/26"),
        ("10-\n20", "1020"),
    ],
)
def test_lenient_keeps_numbers_apart(one, other):
    assert normalise(one, "lenient") != normalise(other, "lenient")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Total: −5.00.", "total -5.00"),
        ("10–\n20", "10-20"),
        ("COVID-19, a 3-\nfold rise (1990)", "covid19 a 3fold rise 1990"),
        ("- 5 hens", "5 hens"),
        ("1，200。", "1,200"),
    ],
)
def test_lenient_still_drops_the_punctuation_around_numbers(one, other):
    assert normalise(one, "lenient") == normalise(other, "lenient")


def test_counts_add_up_and_equal_jiwers():
    chance = random.Random(1)
    for _ in range(300):
        truth = some_text(chance)
        pages = garbled(chance, truth).split("\n")
        for mode in MODES:
            result, ours, theirs = score(truth, pages, mode), normalise(truth, mode), normalise("\n".join(pages), mode)
            assert (result.chars.truth_length, result.chars.reading_length) == (len(ours), len(theirs))
            assert (result.words.truth_length, result.words.reading_length) == (len(ours.split()), len(theirs.split()))
            assert tuple(map(sum, zip(*result.by_page, strict=True))) == (result.chars.errors, len(ours))
            assert score(truth, [truth], mode).chars.errors == 0
            if mode == "standard":
                for counts, peer in (
                    (result.words, jiwer.process_words(ours, theirs)),
                    (result.chars, jiwer.process_characters(ours, theirs)),
                ):
                    assert counts == (peer.hits, peer.substitutions, peer.deletions, peer.insertions)


def test_encoding_line_ends_and_unicode_form_change_nothing():
    chance = random.Random(2)
    for _ in range(400):
        text = garbled(chance, some_text(chance))
        encoding = chance.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
        saved = unicodedata.normalize("NFC" if encoding == "cp1252" else chance.choice(["NFC", "NFD"]), text)
        data = saved.replace("\n", chance.choice(["\n", "\r\n", "\r"])).encode(encoding)
        assert score(parse_transcript(decode_text(data, "")[0], "").text, [text], "strict").chars.errors == 0, (
            encoding,
            text,
        )


@pytest.mark.parametrize("text", ["é", "Ã", "ſ ꝛ aͤ", "Ωμέγα ¶¶ §§ ±±", "港口", "ÄÖÜ ßßß", "|||~~~ ©®™ ¤¤¤ Ã©"])
def test_valid_utf8_is_never_taken_for_anything_else(text):
    assert decode_text(text.encode(), "") == (text, "utf-8")


def test_a_long_text_gives_the_exact_distance():
    truth = " ".join(PROSE) * 100
    assert score(truth, [truth.replace("harbour", "harbor")], "standard").chars == Counts(len(truth) - 100, 0, 100, 0)


def test_intervals_cover_the_true_rate_about_as_often_as_they_claim():
    chance = random.Random(3)
    bounds = [interval([chance.randint(0, 40) for _ in range(30)], [1000] * 30) for _ in range(60)]
    assert 52 <= sum(low <= 0.02 <= high for low, high in bounds) <= 60
    assert all(high - low < 0.012 for low, high in bounds)
    low, high = interval([10], [1000])
    assert (round(low, 4), round(high, 4)) == (0.0054, 0.0183)


def test_the_paired_test():
    assert (p_value([3] * 6), p_value([5, -5] * 4), p_value([0] * 20)) == (2 / 64, 1, 1)
    assert p_value([2, 3, -1] * 20) < 0.01
