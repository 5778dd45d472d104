from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.tools.common.reply import RESERVED_BYTES, fit, reply_text, size_of
from tests.support import write_profile

CALL = SimpleNamespace(is_bounded=True, reply_bytes=40_000)


class Lists(BaseModel):
    long: list[str] = []
    short: list[str] = []
    absent: list[str] | None = None


def test_lists_share_a_reply_and_nothing_is_lost():
    long, short = [f'"港" {number}' for number in range(9000)], ["few"] * 10
    result = Lists(long=long, short=short)
    cut = fit(CALL, result, "long", "short", "absent")
    assert 0 <= 40_000 - RESERVED_BYTES - size_of(result) < 30
    assert result.long + cut["long"] == long
    assert result.short == short
    assert result.absent is None


def test_examples_leave_most_of_a_reply_free():
    result = Lists(long=["failure"] * 9000)
    fit(CALL, result, examples=["long"])
    assert 10_000 < size_of(result) < 15_000


def test_very_many_profiles_fit_and_the_rest_are_counted(server, engines_dir):
    for number in range(400):
        write_profile(engines_dir, f"engine-{number}")
    reply = server.call("list_engines")
    listed = sum(engine["name"].startswith("engine-") for engine in reply["engines"])
    left_out = int(reply["hint"].split(" more engine")[0].split()[-1])
    assert 100 < listed < 400
    assert listed + left_out >= 400


def test_a_reply_that_was_not_fitted_is_refused():
    with pytest.raises(OcrError, match="the limit is 40,000"):
        reply_text(Lists(long=["港" * 14_000]))
