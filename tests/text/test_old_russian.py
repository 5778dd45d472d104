from ocr_eval_mcp.text.old_russian import OldSpelling

OLD = ["въ", "лѣтнемъ", "саду", "былъ", "россїи", "памятникъ"]


def test_two_dots_are_older_than_one():
    assert [OldSpelling(OLD).age(word) for word in ("объект", "Россія", "Россїя")] == [0, 1, 2]


def test_an_old_page_forbids_modern_spelling():
    words = ["памятник", "россии", "россіи", "россiи", "россїи", "памятникъ", "саду", "т", "paris"]
    assert list(filter(OldSpelling(OLD).forbids, words)) == words[:4]


def test_other_pages_forbid_nothing():
    ukrainian = OldSpelling(["в", "україні", "її", "пам'ятник"])
    assert ukrainian.age("україні") == 0
    assert not ukrainian.forbids("україні")
