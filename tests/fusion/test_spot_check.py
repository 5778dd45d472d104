from ocr_eval_mcp.fusion.judge import judge
from ocr_eval_mcp.model import Line, Page, Word, lines_of

PRINTED = (
    "Вѣтеръ дулъ съ моря весь день и рыбаки остались дома а къ вечеру небо очистилось надъ городомъ "
    "тогда старшїй братъ сказалъ намъ что путешествїе начнется утромъ и всѣ стали готовить лодки"
)
MODERNISED = PRINTED.replace("ѣ", "е").replace("ї", "и").replace("ъ", "")


def test_a_model_that_modernises_the_spelling_ranks_below_an_unsure_engine():
    words = tuple(Word(word, confidence=0.85) for word in PRINTED.split())
    texts = [Page(name, 1, 1, lines_of(text)) for name, text in (("faithful", PRINTED), ("modern", MODERNISED))]
    for text, is_worse in zip(texts, (False, True), strict=True):
        result = judge([Page("tesseract", 1, 1, (Line(words),), lang="ru"), text])
        assert (result.estimates[text.engine].error > result.estimates["tesseract"].error + 0.1) == is_worse
        assert result.fused.text == PRINTED
