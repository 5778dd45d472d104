"""Fitting each set of weights."""

import numpy as np
from scipy.optimize import minimize, nnls
from sklearn.linear_model import LogisticRegression, QuantileRegressor

from ocr_eval_mcp.fusion.estimates import expect
from ocr_eval_mcp.fusion.voting import count

# The features that each model may use. Others only fit the noise.
CHOICE = {
    "witnesses": """nothing lattice_trust rated_trust nothing_by_rated_trust lattice lattice_sure rated_sure
        lattice_on_cjk support unsupported plausible listed number capitals parts accents recurs short_line""",
    "mixed": """nothing lattice_trust rated_trust text_trust more_texts nothing_by_lattice_trust lattice_sure
        rated_sure text text_agrees_nearby confirmed support other_case unseen unseen_by_text passage_in_ink
        passage_no_ink no_ink plausible capitals hyphenated old_spelling modernised short_line fills_ink
        contradicts_listed""",
    "texts": "nothing text_trust more_texts text_agrees_nearby plausible listed",
}
RISK = {
    "witnesses": """base page_trust close_call nothing lattice lattice_sure rated rated_sure confirmed lattice_on_cjk
        plausible listed capitals parts short_line letters_sure times_on_page unlisted_lower_case disputed_nearby
        unsure_nearby odd_size at_edge""",
    "mixed": """base page_trust nothing lattice_sure rated_sure text_trust more_texts
        text text_on_legible_page plausible modernised unwitnessed_length""",
    "texts": "base page_trust more_texts plausible listed",
}
RIDGE = 1.0
# In nats, held against a text's word beyond the fit: to recommend a worse system costs more than to overlook a better.
CAUTION = {"text_on_legible_page": -0.4, "contradicts": -0.9}
# The share of errors that a range should hold. A fit holds a little less elsewhere.
COVERAGE = 0.92


def table(rows, names):
    return np.array([[row.get(name, 0.0) for name in names] for row in rows])


def named(names, values):
    return {name: round(float(value), 3) for name, value in zip(names, values, strict=True)}


def fit_prior(cases):
    """No weight is negative. Misses count on a square-root scale, and by their size rather than its square."""
    rows, errors, weights = [], [], []
    for case in cases:
        for reading in case.readings.all:
            rows.append(case.readings.prior_features(reading))
            errors.append(case.errors[reading.name])
            # A page's local readings come again beside each system.
            weights.append(0.15 if reading.is_witness and case.systems else max(1, len(case.systems)) ** -0.5)
    names = sorted({name for row in rows for name in row})
    values, errors = table(rows, names), np.array(errors)
    guess = errors
    for _ in range(8):
        scale = np.sqrt(weights / (guess + 0.01) / (np.abs(np.sqrt(guess) - np.sqrt(errors)) + 0.03))
        fitted = nnls(values * scale[:, None], errors * scale)[0]
        guess = values @ fitted
    return named(names, fitted)


def fit_choice(examples, names):
    """A conditional logit over each disputed slot's candidates."""
    disputed = [
        (ballot.features, best, each.weight)
        for each in examples
        for ballot, (best, _) in zip(each.ballots, each.labels, strict=True)
        if not all(best)
    ]
    features, best, weights = zip(*disputed, strict=True)
    values = table([row for rows in features for row in rows], names)
    sizes, best, weights = np.array(list(map(len, best))), np.concatenate(best), np.array(weights) / np.mean(weights)
    starts, slot = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)

    def loss(fitted):
        scores = values @ fitted
        odds = np.exp(scores - np.maximum.reduceat(scores, starts)[slot])
        total, right = np.add.reduceat(odds, starts), np.add.reduceat(odds * best, starts) + 1e-300
        slope = values.T @ (weights[slot] * (odds / total[slot] - odds * best / right[slot]))
        return RIDGE * fitted @ fitted - weights @ np.log(right / total), slope + 2 * RIDGE * fitted

    return named(names, minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x)


def fit_risk(examples, names, choice):
    rows, wrong, weights = [], [], []
    for each in examples:
        for at, (ballot, (_, none_right)) in enumerate(zip(each.ballots, each.labels, strict=True)):
            # Plainly right slots are so many that every fourth, counted four times, is enough.
            if none_right or at % 4 == 0:
                rows.append(ballot.risk_features(ballot.shares(choice)))
                wrong.append(none_right)
                weights.append(each.weight * (1 if none_right else 4))
    model = LogisticRegression(C=0.3, fit_intercept=False, solver="newton-cholesky")
    return named(names, model.fit(table(rows, names), wrong, np.array(weights) / np.mean(weights)).coef_[0])


def fit_quantile(rows, share):
    features, misses = zip(*rows, strict=True)
    names = sorted({name for row in features for name in row})
    model = QuantileRegressor(quantile=share, alpha=0, fit_intercept=False).fit(table(features, names), misses)
    return named(names, model.coef_)


def fit_uncertainty(examples, weights):
    spreads = []
    for each in examples:
        case, readings = each.case, each.case.readings
        if case.setting not in ("pair", "alone", "one system", "no tesseract") or "ocrad" in case.errors:
            continue
        expected = expect(each.ensemble, count(each.ballots, each.model, weights))
        own = readings.all[-1:] if case.systems else readings.all
        for reading in own:
            miss = case.errors[reading.name] ** 0.5 - expected.errors[reading] ** 0.5
            spreads.append((expected.spread_features(reading, len(each.ensemble.voters) > 1), miss))
    return {
        "range_below": fit_quantile(spreads, (1 - COVERAGE) / 2),
        "range_above": fit_quantile(spreads, (1 + COVERAGE) / 2),
    }


def fit_votes(examples):
    """Everything but the prior."""
    weights = {}
    for model in CHOICE:
        own = [each for each in examples if each.model == model]
        weights[f"choice_{model}"] = choice = fit_choice(own, CHOICE[model].split())
        weights[f"risk_{model}"] = fit_risk(own, RISK[model].split(), choice)
    weights["choice_mixed"] |= CAUTION
    return weights | fit_uncertainty(examples, weights)
