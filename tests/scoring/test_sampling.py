import random

import pytest

from ocr_eval_mcp.scoring.sampling import SampledRate


@pytest.mark.parametrize("count", [20, 100])
def test_the_interval_holds_where_errors_come_in_rare_bursts(count):
    chance = random.Random(0)
    errors = chance.choices([0, 1, 3, 20], [85, 9, 4, 2], k=3000)
    true = sum(errors) / (50 * len(errors))
    intervals = [SampledRate(chance.sample(errors, count), [50] * count, len(errors)).interval() for _ in range(400)]
    assert sum(low <= true <= high for low, high in intervals) >= 0.93 * len(intervals)


def test_a_sample_without_errors_does_not_claim_that_there_are_none():
    low, high = SampledRate([0] * 20, [50] * 20, 1000).interval()
    assert low == 0
    assert 0.01 < high < 0.15


def test_the_whole_population_is_exact():
    whole = SampledRate([0, 2, 1], [10, 10, 10], 3)
    assert whole.interval() == (0.1, 0.1)
    assert whole.lines_to_halve() == 0


def test_the_lines_that_are_asked_for_halve_the_interval():
    errors = [0, 0, 1, 0, 4] * 8
    sample = SampledRate(errors, [40] * 40, 100_000)
    count = 40 + sample.lines_to_halve()
    low, high = sample.interval()
    new_low, new_high = SampledRate((errors * 5)[:count], [40] * count, 100_000).interval()
    assert (new_high - new_low) / (high - low) == pytest.approx(0.5, abs=0.02)
