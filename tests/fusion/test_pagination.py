import pytest

from fixtures.drawing import PROSE
from ocr_eval_mcp.fusion.pagination import LongText


@pytest.mark.parametrize("rows", [6, 20])
@pytest.mark.parametrize(("old", "new"), [("87.15", "81.15"), (PROSE[1], ""), (PROSE[1], f"A new ferry. {PROSE[1]}")])
def test_pages_that_look_alike_are_told_apart(rows, old, new):
    amounts = ["112.40", "87.15", "940.00"]
    pages = ["\n".join([*PROSE[:rows], f"Due {amount}", f"Page {at} of 3"]) for at, amount in enumerate(amounts, 1)]
    given = [pages[0], pages[1].replace(old, new), pages[2]]
    text = LongText("\n".join(given))
    found = [
        text.page(at, 3, own, following) for at, own, following in zip((1, 2, 3), pages, [*pages[1:], ""], strict=True)
    ]
    assert [each.split() for each in found] == [each.split() for each in given]
