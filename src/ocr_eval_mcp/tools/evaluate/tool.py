"""evaluate_accuracy: readings against their transcripts."""

import asyncio

from ocr_eval_mcp.documents.pages import PageIterator, check_pages
from ocr_eval_mcp.documents.reader import Reader
from ocr_eval_mcp.engines.selection import engine_names
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.tools.common.command_line import command_line
from ocr_eval_mcp.tools.common.paging import page_progress, progress_of
from ocr_eval_mcp.tools.evaluate.conclusion import conclude
from ocr_eval_mcp.tools.evaluate.inputs import Inputs, find_inputs
from ocr_eval_mcp.tools.evaluate.request import EvaluateAccuracy
from ocr_eval_mcp.tools.evaluate.run import EvaluateState, Observer, Run
from ocr_eval_mcp.tools.evaluate.summary import Evaluation
from ocr_eval_mcp.tools.evaluate.texts import load_truth


async def evaluate_accuracy(call: Call, request: EvaluateAccuracy, observer: Observer | None = None) -> Evaluation:
    check_pages(request.pages)
    state = EvaluateState.resume(call, request, request.cursor)
    inputs = await asyncio.to_thread(find_inputs, call.guard, request, call.registry)
    run, entries = Run(call, request, inputs, state, observer), inputs.pairs.entries
    reader = page_iterator = None
    is_done = False
    with call.until_deadline():
        if inputs.has_scans:
            if inputs.alone and not request.cursor:
                # A bad transcript should not cost a long reading first.
                await asyncio.to_thread(load_truth, call.guard, request, inputs.pairs.truths[entries[0].path])
            reader = await Reader.ready(call, request.options(call.settings))
            engines = await asyncio.to_thread(_engine_names, reader, request.engine)
            page_iterator = PageIterator(call, entries, state, request.pages, request.password, inputs.alone)
            is_done = await run.score_scans(page_iterator, reader, engines)
        else:
            is_done = await run.score_texts()
    if is_done:
        result = await asyncio.to_thread(conclude, run, reader)
        return result.model_copy(update=dict(progress_of(state, None, None, 0, "")))
    cursor, command = state.suspend(call, request), _command(call, request, inputs)
    if page_iterator:
        progress = page_progress(page_iterator, cursor, command)
    else:
        progress = progress_of(state, cursor, len(entries), len(entries) - state.pages_done, command)
    return Evaluation(**dict(progress), normalize=request.normalize)


def _engine_names(reader: Reader, engine: str) -> list[str]:
    names = engine_names([engine]) or ["auto"]
    if "all" in names:
        usable = [spec.name for spec in reader.engines.everyday()]
        fused = ["consensus"] if reader.engines.can_fuse else []
        names = list(dict.fromkeys([*usable, *fused, *(name for name in names if name != "all")]))
    for name in names:
        reader.engines.specs(name)
    return names


def _command(call: Call, request: EvaluateAccuracy, inputs: Inputs) -> str:
    anywhere = request.model_copy(update={"readings": [str(call.guard.locate(path)) for path in request.readings]})
    truth = inputs.truth_path or "TRUTH"
    if request.readings and not (inputs.ocr_path or request.ocr_text):
        return command_line("evaluate", anywhere, f"--ground-truth-path={truth}")
    return command_line("evaluate", anywhere, inputs.ocr_path or "OCR", truth)
