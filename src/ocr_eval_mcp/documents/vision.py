"""Getting a page read by a vision model: a worker draws it, the server sends it, and a worker checks the answer."""

import asyncio
import contextlib
import hashlib
import importlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from ocr_eval_mcp import jobs
from ocr_eval_mcp.engines.openai.answer import Answer, EndpointDown
from ocr_eval_mcp.engines.registry import Spec
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fusion.result import FusionResult
from ocr_eval_mcp.job_types import Options, PageRef
from ocr_eval_mcp.jobs import Job
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.pipeline.layer import Layer
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.host import key_of
from ocr_eval_mcp.runtime.lane import Lane

# In expected word error of the local engines' consensus. benchmarks/escalation.py measures what it trades.
DOUBTFUL_ERROR = 0.02
FEW_WORDS = 8
_CLIENT = "ocr_eval_mcp.engines.openai.client"
_ANSWER = TypeAdapter(Answer)


@dataclass(frozen=True)
class Question:
    """A page, or the regions of it that its text layer lacks, and the local engines' readings of that."""

    ref: PageRef
    options: Options
    layer: Layer
    witnesses: Callable[[], Awaitable[Sequence[Page]]]


class ModelReader:
    """One call's use of one model."""

    def __init__(self, call: Call, spec: Spec, cached: Callable[[PageRef, str, Job[Page]], Awaitable[Page]]) -> None:
        assert spec.vision
        self._cached = cached
        self._call, self._spec, self._model = call, spec, spec.vision
        self._lane = Lane(call, spec.name, self._model.concurrency, self._model.page_limit)
        # Few pages are made ready at a time, so that the first are on their way while the workers read the next.
        self._preparing = asyncio.Semaphore(call.host.pool.size + 1)

    async def read(self, question: Question) -> Page:
        """For regions that hold only a few words, such as a logo, it gives the local reading and sends nothing."""
        ref, options, layer, key = question.ref, question.options, question.layer, self._answer_key(question)
        answer = self._recall(key)
        if not answer and not layer.regions:
            self._lane.admit(key)
        async with self._preparing:
            witnesses = await question.witnesses()
            if layer.regions and not _holds_a_passage(witnesses):
                return witnesses[0]
            jpeg = b"" if answer else await self._picture(question, key, witnesses[0].rotation)
        answer = answer or await self._lane.send(key, lambda: self._ask(key, jpeg, ref.is_secret))
        seen = [(page.engine, page.text) for page in witnesses]
        page_key = key_of(ref.digest, key, options, self._spec.fingerprint, answer, seen)
        try:
            return await self._cached(
                ref, page_key, jobs.page_of_answer(ref, options, layer, self._spec, answer, witnesses)
            )
        except OcrError as error:
            # It was no reading, so the next call asks again.
            if error.problem.code == "engine_failed" and not error.problem.retryable:
                self._call.host.forget(key)
            raise

    def _answer_key(self, question: Question) -> str:
        """Unlike other keys, it has nothing of our version. It starts with the digest, so erasing forgets it."""
        ref = question.ref
        regions = [[round(edge) for edge in region.box] for region in question.layer.regions]
        page = (ref.number, question.options.dpi if ref.is_pdf else 0, regions, self._spec.untouched)
        return f"{ref.digest}-{hashlib.sha256(ascii((page, self._model.request_identity)).encode()).hexdigest()[:32]}"

    async def _picture(self, question: Question, key: str, rotation: int) -> bytes:
        ref, turn = question.ref, 0 if self._spec.untouched else rotation
        job = jobs.picture_for_model(ref, question.options, question.layer, turn, self._model.longest_side)
        return await self._call.work(key_of(ref.digest, "picture", key, ref.source.path), job)

    def _recall(self, key: str) -> Answer | None:
        with contextlib.suppress(ValidationError):
            return _ANSWER.validate_json(self._call.host.recall(key) or b"")
        return None

    async def _ask(self, key: str, jpeg: bytes, is_secret: bool) -> Answer:
        # A copy of this file may have been answered while this one waited.
        if known := self._recall(key):
            return known
        client = await asyncio.to_thread(importlib.import_module, _CLIENT)
        try:
            answer: Answer = await client.ask(self._model, jpeg)
        except EndpointDown as failure:
            self._lane.close(failure)
            raise
        host = self._call.host
        if not is_secret:
            host.cache.put(key, _ANSWER.dump_json(answer))
        elif host.cache.limit:
            host.note(key, _ANSWER.dump_json(answer), on_disk=False)
        return answer


def _holds_a_passage(witnesses: Sequence[Page]) -> bool:
    return any(page.unread_script or len(list(page.words)) > FEW_WORDS for page in witnesses)


def needs_model(local: FusionResult, doubtful_error: float = DOUBTFUL_ERROR) -> bool:
    """Whether the local engines read the page poorly, dispute it, or leave some of its print unread."""
    return local.fused_error >= doubtful_error or local.fused.unread_script or bool(local.fused.warnings)
