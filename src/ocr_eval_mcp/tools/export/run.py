"""Going through the sources: which outputs are due, and making and writing them."""

import asyncio
import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ocr_eval_mcp import jobs
from ocr_eval_mcp.documents.corrections.store import CorrectionStore
from ocr_eval_mcp.documents.gather import Gathered
from ocr_eval_mcp.documents.pages import PageTask, page_numbers, reopen
from ocr_eval_mcp.documents.reader import Reader
from ocr_eval_mcp.engines.selection import engine_name
from ocr_eval_mcp.errors import OcrError, Problem, problem_of
from ocr_eval_mcp.fs.outputs import Mirror
from ocr_eval_mcp.job_types import PageRef
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.host import key_of
from ocr_eval_mcp.tools.export.contents import WITH_BLOCKS, contents
from ocr_eval_mcp.tools.export.record import ExportRecord, Recipe
from ocr_eval_mcp.tools.export.request import ExportOcr
from ocr_eval_mcp.tools.export.state import ExportState

# Of the tables' files, the first stands for all in deciding whether a source has to be read.
ENDINGS = {
    "txt": ".ocr.txt",
    "md": ".ocr.md",
    "csv": ".ocr.t1.csv",
    "json": ".ocr.json",
    "hocr": ".ocr.hocr",
    "alto": ".ocr.xml",
    "pdf": ".ocr.pdf",
}
# Every other argument bears on an output's contents. The password must not be open to guessing from the record.
NOT_SETTINGS = {"paths", "glob", "output_dir", "formats", "overwrite", "cursor", "password"}


def _digest_of(settings: dict[str, object]) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()


@dataclass
class _Plan:
    """What is to become of one source's outputs, apart from its rasters."""

    recipe: Recipe
    due: dict[str, Path] = field(default_factory=dict)
    up_to_date: int = 0
    problems: list[Problem] = field(default_factory=list)


@dataclass
class Run:
    call: Call
    request: ExportOcr
    state: ExportState
    reader: Reader
    mirror: Mirror
    record: ExportRecord
    # Of the sources under way, by path and digest.
    plans: dict[tuple[Path, str], _Plan] = field(default_factory=dict)

    def _settings(self, ref: PageRef) -> dict[str, object]:
        """All that decides the text, beside the source. Defaults are left out, so a new argument outdates nothing."""
        unused = NOT_SETTINGS if ref.is_pdf else NOT_SETTINGS | {"dpi", "text_layer"}
        numbers = page_numbers(self.request.pages, ref.page_count, clip=True)
        revision = CorrectionStore(self.call.settings.corrections_dir).revision(ref.digest, set(numbers))
        revision = self.state.revisions.setdefault(ref.digest, revision)
        settings = self.request.model_dump(exclude=unused, exclude_defaults=True) | {
            "engine": engine_name(self.request.engine),
            "profiles": {spec.name: spec.options for spec in self.reader.engines.specs(self.request.engine)},
            "lang": self.reader.options.languages,
            "pages": numbers,
        }
        return settings | {"corrections": revision} if revision else settings

    def _plan(self, path: Path, ref: PageRef) -> _Plan:
        if (path, ref.digest) not in self.plans:
            plan = _Plan(Recipe(path, ref.digest, _digest_of(self._settings(ref))))
            for kind in (kind for kind in ENDINGS if kind in self.request.formats):
                try:
                    output = self.mirror.of(path, ENDINGS[kind])
                    tables = (
                        self.record.made(self.mirror.of(path, ".ocr.t"), plan.recipe, ".csv") if kind == "csv" else []
                    )
                    if self.record.is_due(output, plan.recipe) or not all(map(self.record.is_there, tables)):
                        plan.due[kind] = output
                    else:
                        plan.up_to_date += max(1, len(tables))
                except (OcrError, OSError) as error:
                    plan.problems.append(problem_of(error))
            self.plans[path, ref.digest] = plan
        return self.plans[path, ref.digest]

    async def read(self, task: PageTask) -> list[Page | Problem]:
        ref, path = task.ref, task.entry.path
        if "png" in self.request.formats:
            await self._write_raster(path, ref)
        due = self._plan(path, ref).due
        if not due:
            return []
        page = await self.reader.read(ref, self.request.engine, self.request.text_layer)
        return [page] if WITH_BLOCKS.isdisjoint(due) else [page, await self.reader.structured(ref, page)]

    async def _write_raster(self, path: Path, ref: PageRef) -> None:
        output = self.mirror.of(path, f".ocr.p{ref.number:04}.png" if ref.page_count > 1 else ".ocr.png")
        if (name := _raster_name(path, ref.number)) in self.state.rasters:
            return
        recipe = Recipe(path, ref.digest, _digest_of({"dpi": self.request.dpi if ref.is_pdf else None}))
        try:
            is_written = self.record.is_due(output, recipe)
            if is_written:
                key = key_of(ref.digest, "raster", ref.number, self.request.dpi, self.request.password)
                data = await self.call.work(key, jobs.raster(ref, self.reader.options))
                is_written = self.record.write(output, recipe, data)
            self.state.rasters[name] = is_written
        except (OcrError, OSError) as error:
            self.state.rasters[name] = problem_of(error)

    async def finish(self, file: Gathered) -> bool:
        state, readings = self.state, file.readings()
        written_before = state.written
        if file.digest:
            try:
                await self._write(file)
            except (OcrError, OSError) as error:
                state.fail(file.path, None, problem_of(error))
            self.plans.pop((file.path, file.digest), None)
            state.revisions.pop(file.digest, None)
        if state.written > written_before:
            state.corrections_applied += sum(page.corrections_applied for _, page in readings if isinstance(page, Page))
        problems = {number: page for number, page in readings if isinstance(page, Problem)}
        for number, _ in file.pages:
            raster = state.rasters.pop(_raster_name(file.path, number), None)
            state.written += raster is True
            state.skipped += raster is False
            if isinstance(raster, Problem):
                problems.setdefault(number, raster)
        for number, problem in problems.items():
            state.fail(file.path, number, problem)
        for number, page in readings:
            if isinstance(page, Page) and page.warnings:
                state.warned += 1
                state.warn(file.path, number, page.warnings[0])
        if state.written > written_before:
            self._warn_of_leftovers(file)
        return True

    def _warn_of_leftovers(self, file: Gathered) -> None:
        """Such as a format that was not asked for this time, or the raster of a page that is gone."""
        with suppress(OcrError, OSError):
            if left := self.record.outdated(self.mirror.of(file.path, ".ocr."), file.digest):
                names = ", ".join(path.name for path in left[:5])
                self.state.warn(file.path, None, f"{len(left)} output(s) are still of an earlier source: {names}.")

    async def _write(self, file: Gathered) -> None:
        plan = self.plans.get((file.path, file.digest)) or self._plan(file.path, await self._reopen(file))
        readings = file.readings()
        pages = [(number, page) for number, page in readings if isinstance(page, Page)]
        gaps = [page for _, page in readings if isinstance(page, Problem)]
        lacks_blocks = not WITH_BLOCKS.isdisjoint(plan.due) and any(
            isinstance(each, list) and len(each) < 2 for _, each in file.pages
        )
        if plan.due and (len(readings) < len(file.pages) or lacks_blocks):
            message = f"An output of {file.path} changed while it was exported."
            raise OcrError("invalid_argument", message, "Call again.", retryable=True)
        # A file with a gap that another try could fill is not written.
        is_ready = bool(pages) and not any(gap.retryable for gap in gaps)
        made, warnings = await self._make(file, pages, plan.due if is_ready else {})
        # Nothing is awaited from here on, so the deadline cannot come between a write and its count.
        self.state.skipped += plan.up_to_date
        for problem in plan.problems:
            self.state.fail(file.path, None, problem)
        for warning in warnings:
            self.state.warn(file.path, None, warning)
        for output, data in made.items():
            if self.record.write(output, plan.recipe, data, has_gaps=bool(gaps)):
                self.state.written += 1
            else:
                self.state.skipped += 1

    async def _reopen(self, file: Gathered) -> PageRef:
        return await reopen(self.call, file.path, file.digest, self.request.password)

    async def _make(
        self, file: Gathered, pages: list[tuple[int, Page]], due: dict[str, Path]
    ) -> tuple[dict[Path, bytes], list[str]]:
        made: dict[Path, bytes] = {}
        warnings: list[str] = []
        for kind, output in due.items():
            if kind == "pdf":
                ref = await self._reopen(file)
                texts = [page.text for _, page in pages]
                key = key_of(ref.digest, "searchable", self.request.model_dump(exclude={"cursor"}), texts)
                made[output], notes = await self.call.work_once(
                    key, jobs.searchable_pdf(ref, self.reader.options, pages)
                )
                warnings += notes
            elif kind != "csv":
                (made[output],) = await asyncio.to_thread(contents, file, kind)
        if "csv" in due:
            tables = await asyncio.to_thread(contents, file, "csv")
            *outputs, beyond = (self.mirror.of(file.path, f".ocr.t{at + 1}.csv") for at in range(len(tables) + 1))
            # The first goes last, so that a job that is stopped is still due.
            made |= reversed(list(zip(outputs, tables, strict=True)))
            if self.record.is_there(beyond):
                warnings.append(
                    f"It has {len(tables)} table(s) now. {beyond.name} and any after it are of an earlier export."
                )
            elif not tables:
                warnings.append(
                    "No table was found in it, so no CSV file was written. The md format shows what was read."
                )
        return made, warnings


def _raster_name(path: Path, number: int) -> str:
    return ascii((str(path), number))
