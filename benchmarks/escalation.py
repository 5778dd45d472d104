"""What only_when_doubtful trades, and how well a model's wrong words are doubted, by replaying recorded answers.

    python -m benchmarks.escalation CORPUS

Each of a page's `readings` stands in turn for the one model of a consensus. It needs Tesseract with the corpus's packs.
"""

import argparse
import asyncio
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from benchmarks.corpus import Sample, load_corpus
from ocr_eval_mcp import jobs
from ocr_eval_mcp.documents.pages import open_document
from ocr_eval_mcp.documents.reader import Reader, good_pages
from ocr_eval_mcp.documents.vision import DOUBTFUL_ERROR, needs_model
from ocr_eval_mcp.engines.openai.answer import Answer
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fs.guard import Guard
from ocr_eval_mcp.fusion.doubts import doubtful_words
from ocr_eval_mcp.fusion.result import FusionResult
from ocr_eval_mcp.job_types import Options
from ocr_eval_mcp.model import Page
from ocr_eval_mcp.pipeline.layer import NO_LAYER
from ocr_eval_mcp.runtime.call import Call
from ocr_eval_mcp.runtime.host import Host, key_of
from ocr_eval_mcp.settings import load_settings

PROFILES = Path(__file__).parents[1] / "engines" / "openai"


@dataclass
class Replay:
    sample: Sample
    local: FusionResult
    # Each answer's own page, and the consensus with it.
    pages: list[Page]
    fused: list[Page]

    def error(self, is_sent):
        return mean(self.sample.word_error(page.text) for page in (self.fused if is_sent else [self.local.fused]))


async def replay(call, reader, sample):
    ref, spec = await open_document(call, sample.image, ""), call.registry.get("ollama")
    local = await reader.readings(ref, reader.engines.local)
    result = Replay(sample, await reader.judge(ref, local), [], [])
    for path in sample.readings.values():
        answer = Answer(path.read_text("utf-8"), False, None, None, 0.0)
        job = jobs.page_of_answer(ref, reader.options, NO_LAYER, spec, answer, good_pages(local))
        try:
            page = await call.work_once(key_of(ref.digest, answer), job)
        except OcrError as error:
            print(f"{path.parent.name}, {sample.image.name}: {error}")
            result.fused.append(result.local.fused)
            continue
        result.pages.append(page)
        result.fused.append((await reader.judge(ref, local | {spec.name: page})).fused)
    return result


async def replay_all(samples):
    host = Host(load_settings(engines_dir=PROFILES))
    with Call(host, Guard(None), bounded=False) as call:
        reader = await Reader.ready(call, Options())
        replays = [await replay(call, reader, sample) for sample in samples]
    await host.close()
    return replays


def report_trade(replays):
    kinds = sorted({each.sample.kind for each in replays})
    rules = {"never": lambda _: False}
    for limit in sorted({0.1, 0.05, 0.03, 0.02, 0.01, DOUBTFUL_ERROR}, reverse=True):
        rules[f"from {limit:.0%}"] = lambda each, limit=limit: needs_model(each.local, limit)
    rules["always"] = lambda _: True
    print(f"| Sent | Share of pages | All | {' | '.join(kinds)} |\n{'|---' * (3 + len(kinds))}|")
    for name, is_sent in rules.items():
        groups = [replays, *([each for each in replays if each.sample.kind == kind] for kind in kinds)]
        errors = (f"{100 * mean(each.error(is_sent(each)) for each in group):.1f}" for group in groups)
        print(f"| {name} | {mean(map(is_sent, replays)):.0%} | {' | '.join(errors)} |")


def report_doubts(replays):
    """A word is wrong if the truth has it nowhere."""
    counts = {}
    for each in replays:
        truth, count = each.sample.words(each.sample.truth), counts.setdefault(each.sample.kind, Counter())
        for page in each.pages:
            doubted = {id(word) for word in doubtful_words(page)}
            for word in page.words:
                is_wrong = not word.text.endswith("-") and any(
                    part not in truth for part in each.sample.words(word.text)
                )
                count.update(words=1, boxed=bool(word.box), wrong=is_wrong, doubted=id(word) in doubted)
                count["caught"] += is_wrong and id(word) in doubted
    print("\n| Kind | Words with a box | Wrong | Doubtful | Wrong ones that are doubtful |\n|---|---|---|---|---|")
    for kind, count in sorted(counts.items()):
        shares = " | ".join(f"{count[name] / count['words']:.1%}" for name in ("boxed", "wrong", "doubted"))
        print(f"| {kind} | {shares} | {count['caught'] / max(1, count['wrong']):.0%} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    replays = asyncio.run(replay_all([each for each in load_corpus(parser.parse_args().corpus) if each.readings]))
    report_trade(replays)
    report_doubts(replays)


if __name__ == "__main__":
    main()
