"""Works the review page from the keyboard in a real browser, and applies the file that it saves.

    python -m scripts.check_review_page [SCREENSHOT]

Needs Chromium on PATH, and `pip install playwright`.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from benchmarks.client import COMMAND, environment

RECEIPT = Path(__file__).parent.parent / "fixtures" / "receipt.png"
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
TYPED = 'Grüße <b>"12.50"</b>'


def work(page, folder):
    """Accepts the first item, corrects the second, skips the third, and takes back the fourth."""
    keys, inputs = page.keyboard, page.locator("input")
    expect(inputs.first).to_be_focused()
    keys.press("Enter")
    keys.type(TYPED)
    keys.press("Enter")
    keys.press("ArrowDown")
    keys.type("slip")
    keys.press("Escape")
    page.reload()
    expect(page.locator("#count")).to_have_text("2 of 9 answered")
    expect(inputs.nth(1)).to_have_value(TYPED)
    expect(inputs.nth(2)).to_be_focused()
    assert page.evaluate("[...document.images].every(image => image.naturalHeight > 30)")
    with page.expect_download() as saved:
        keys.press("Control+s")
    saved.value.save_as(folder / "answers.json")


def main():
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        settings = environment(corrections_dir=folder / "store", cache_dir=folder / "cache")

        def run(*arguments):
            return subprocess.check_output([*COMMAND, *map(str, arguments)], env=settings, encoding="utf-8")

        run("review", RECEIPT, "--select=sample", "--report", folder / "out.html")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE).new_page()
        trouble = []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request.url))
        page.goto((folder / "out.html").as_uri())
        work(page, folder)
        if len(sys.argv) > 1:
            page.screenshot(path=sys.argv[1])
        assert not trouble, trouble
        applied = run("review", "--apply", folder / "answers.json")
        assert "1 corrected, 1 confirmed" in applied, applied
        assert TYPED in run("ocr", RECEIPT)
        print(applied)


if __name__ == "__main__":
    main()
