"""The result of evaluate_accuracy, from the finished tallies."""

import math

from ocr_eval_mcp import __version__
from ocr_eval_mcp.documents.reader import Reader
from ocr_eval_mcp.engines.selection import engine_names
from ocr_eval_mcp.errors import OcrError, printable
from ocr_eval_mcp.tools.common.reply import fit
from ocr_eval_mcp.tools.evaluate.pairing import Pairs
from ocr_eval_mcp.tools.evaluate.run import Run
from ocr_eval_mcp.tools.evaluate.summary import Evaluation, FileScore, Tally, lead_of

# A reply gives the errors of a longer file as one sum.
LISTED_PAGES = 100
NAMED_SYSTEMS = 5


def conclude(run: Run, reader: Reader | None) -> Evaluation:
    state, request = run.state, run.request
    if not state.tallies:
        assert state.unusable[0].error
        raise OcrError.of(state.unusable[0].error)
    ranked = dict(sorted(state.tallies.items(), key=lambda item: (item[1].chars.errors, item[1].seconds)))
    leader, best = next(iter(ranked.items()))
    if run.inputs.alone and not best.pages_read and len(ranked) == 1:
        raise OcrError.of(best.failures[0].error)
    result = best.evaluation(request.normalize)
    result.failures = [failure for tally in ranked.values() for failure in tally.failures]
    result.failure_count = len(result.failures)
    if result.failures:
        result.warnings.append(f"{result.failure_count} page reading(s) failed, and count as empty: see failures.")
    _add_markup_note(result, ranked)
    if len(ranked) > 1:
        result.lead = lead_of(ranked)
    for file in best.files:
        if run.call.is_bounded and file.page_errors and len(file.page_errors) > LISTED_PAGES:
            file.page_errors = [sum(file.page_errors)]
    if run.inputs.alone:
        _add_only_file(result, best)
    else:
        _add_files(result, best, state.unusable, run.inputs.pairs)
    if reader or request.readings:
        result.engine = leader
    if len(ranked) > 1 or request.readings or (reader and "all" in engine_names([request.engine])):
        systems = {system.name for system in run.inputs.systems}
        result.leaderboard = [
            tally.standing(name, *_provenance(None if name in systems else reader, name), is_timed=name not in systems)
            for name, tally in ranked.items()
        ]
    cut = fit(
        run.call, result, examples=["files", "errors", "failures", "unpaired", "ambiguous", "inserted", "missing"]
    )
    if cut["files"]:
        listed = len(result.files or ())
        result.warnings.append(f"Only the worst {listed} files are listed; evaluate --csv writes all.")
    return result


def _add_markup_note(result: Evaluation, ranked: dict[str, Tally]) -> None:
    sides = [name for name, tally in ranked.items() if tally.has_markup_removed("reading")]
    if len(ranked) == 1 and sides:
        sides = ["the reading"]
    elif len(sides) > NAMED_SYSTEMS:
        sides = [f"{len(sides)} readings"]
    if any(tally.has_markup_removed("truth") for tally in ranked.values()):
        sides.append("the ground truth")
    if sides:
        result.markup_removed = True
        result.warnings.append(
            f"Markdown or HTML markup was removed from {', '.join(sides)} before scoring; normalize=strict keeps it."
        )


def _add_only_file(result: Evaluation, best: Tally) -> None:
    file = best.files[0]
    result.warnings += file.warnings or []
    result.ground_truth_encoding, result.ocr_encoding = file.encoding, best.encoding
    result.truth_digest, result.page_errors = file.truth_digest, file.page_errors


def _add_files(result: Evaluation, best: Tally, unusable: list[FileScore], pairs: Pairs) -> None:
    files = [*unusable, *sorted(best.files, key=lambda file: -(math.inf if file.cer is None else file.cer))]
    result.file_count, result.files = len(files), files
    result.unpaired_count = len(pairs.unpaired)
    result.unscored_truth_count = len(pairs.unscored)
    result.unpaired = [printable(str(path)) for path in pairs.unpaired]
    result.ambiguous = [printable(str(path)) for path in pairs.ambiguous]
    notes = {
        f"{len(unusable)} transcript(s) could not be used, and their files are not in the rates.": unusable,
        f"{len(pairs.unpaired)} file(s) are unpaired, and not in the rates.": pairs.unpaired,
        "Some files are ambiguous, having more than one possible partner: leave one of each.": pairs.ambiguous,
        "Some files have warnings of their own.": [file for file in files if file.warnings],
    }
    result.warnings += [note for note, cases in notes.items() if cases]


def _provenance(reader: Reader | None, engine: str) -> tuple[str, dict[str, str]]:
    """The version and settings. Without the profile's options: any of them may hold a key."""
    ours = {"ocr-eval-mcp": __version__}
    if reader is None:
        return "unknown", ours
    specs, options = reader.engines.specs(engine), reader.options
    settings = {
        "lang": "+".join(options.languages) or "auto",
        "dpi": str(options.dpi),
        "preprocess": str(options.preprocess).lower(),
    }
    version = (
        specs[0].probe.version
        if len(specs) == 1
        else " + ".join(f"{spec.name} {spec.probe.version}".strip() for spec in specs)
    )
    return version or "unknown", settings | ours
