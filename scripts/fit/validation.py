"""Judging every case with weights that never saw its document, or its system."""

from ocr_eval_mcp.fusion.judge import judge
from scripts.fit.cases import Labelled
from scripts.fit.models import fit_prior, fit_votes

FOLDS = 4


def folds(names):
    ordered = sorted(set(names))
    return [set(ordered[fold::FOLDS]) for fold in range(FOLDS)]


def labelled(cases):
    """Each case is aligned under a prior that was fitted on other documents, as a new page will be."""
    examples = []
    for held_out in folds(case.sample.document for case in cases):
        prior = fit_prior([case for case in cases if case.sample.document not in held_out])
        examples += [Labelled(case, prior) for case in cases if case.sample.document in held_out]
    return examples


def fit(examples):
    return {"prior": fit_prior([each.case for each in examples])} | fit_votes(examples)


def _judged(examples, is_held_out, is_tested):
    weights = fit([each for each in examples if not is_held_out(each.case)])
    tested = (each.case for each in examples if is_held_out(each.case) and is_tested(each.case))
    return [(case, judge(case.pages, (), case.unread, weights)) for case in tested]


def over_documents(examples):
    for held_out in folds(each.case.sample.document for each in examples):
        yield from _judged(examples, lambda case, names=held_out: case.sample.document in names, lambda case: True)


def over_systems(examples):
    for held_out in folds(name for each in examples for name in each.case.systems):
        yield from _judged(
            examples, lambda case, names=held_out: names & set(case.systems), lambda case: case.setting == "one system"
        )
