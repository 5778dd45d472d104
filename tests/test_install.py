"""The README and the packaging tell the truth."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

from benchmarks.client import environment
from tests.support import FIXTURES, ROOT, SHARED_CACHE, posix_only

README = (ROOT / "README.md").read_text("utf-8")


@posix_only
def test_the_readmes_usage_commands_work_word_for_word(tmp_path):
    """In a clone with a .venv that, as the install steps leave it, is not on PATH."""
    shutil.copytree(FIXTURES, tmp_path / "fixtures")
    (tmp_path / ".venv").symlink_to(sys.prefix)
    usage = README.partition("## Use it")[2].partition("\n## ")[0]
    commands = re.findall(r"`([^`]*ocr-eval-mcp [^`]*)`", usage)
    assert len(commands) >= 4
    settings = environment(PATH=os.defpath, cache_dir=SHARED_CACHE.name)
    for command in commands:
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=settings, capture_output=True, text=True)
        assert done.returncode == 0, (command, done.stderr)
        assert done.stdout


def test_the_bundle_asks_for_the_same_pythons_in_semver():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    manifest = json.loads((ROOT / "manifest.json").read_text("utf-8"))
    assert "<" in project["requires-python"]
    assert manifest["compatibility"]["runtimes"]["python"] == project["requires-python"].replace(",", " ")
