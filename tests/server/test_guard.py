import os
import shutil
import unicodedata
from pathlib import Path

import pytest

from ocr_eval_mcp import limits
from ocr_eval_mcp.errors import OcrError
from ocr_eval_mcp.fs.folders import list_files
from ocr_eval_mcp.fs.guard import MOST_SUGGESTIONS, Guard, default_roots
from tests.support import FIXTURES, posix_only, truth

GOOD = FIXTURES / "receipt.png"
# What else each tool needs before it looks at its paths. A new tool has to be added here.
OTHER_ARGUMENTS = {
    "list_engines": {},
    "list_routines": {},
    "ocr_image": {},
    "ocr_pdf": {},
    "batch_ocr": {},
    "compare_engines": {},
    "evaluate_accuracy": {"ocr_path": GOOD, "ground_truth_path": FIXTURES / "receipt.gt.txt"},
    "export_ocr": {"output_dir": "out", "paths": [GOOD]},
    "view_page": {},
    "find_text": {"text": "total"},
    "preview_edit": {"match_ids": ["m-0"], "operation": "erase"},
    "commit_edit": {"preview_token": "0"},
    "run_routine": {"steps": [{"text": "total"}], "paths": [GOOD]},
    "get_review": {},
    "submit_review": {},
    "pack_text": {},
}


@pytest.fixture
def inside(tmp_path):
    for name in ("scans", "scans-old", "scans/.hidden"):
        (tmp_path / name).mkdir()
        shutil.copy(GOOD, tmp_path / name / "a.png")
    return tmp_path / "scans"


@posix_only
def test_every_path_of_every_tool_passes_the_guard(start_server, inside, tmp_path):
    server = start_server(allowed_dirs=f"{inside}:{FIXTURES}", toolsets="all", popen={"cwd": inside})
    outside = tmp_path / "scans-old"
    (inside / "link.png").symlink_to(outside / "a.png")
    (inside / "door").symlink_to(outside)
    (inside / "loop").symlink_to(inside / "loop")
    os.mkfifo(inside / "pipe.png")
    ways_out = [
        outside / "a.png",
        outside / "absent.png",
        inside / ".." / "scans-old" / "a.png",
        inside / "link.png",
        inside / "door" / "a.png",
        inside / ".hidden" / "a.png",
        (outside / "a.png").as_uri(),
        "../scans-old/a.png",
        inside / "loop" / ".." / "link.png",
    ]
    tools, tried = server.tools(), 0
    assert set(tools) == set(OTHER_ARGUMENTS)
    for name, tool in tools.items():
        for argument in tool["inputSchema"]["properties"]:
            if not argument.endswith(("path", "paths", "_dir", "glob")):
                continue
            others = {
                key: value for key, value in OTHER_ARGUMENTS[name].items() if (key, argument) != ("paths", "glob")
            }
            for path in [*ways_out, *[inside / "pipe.png"] * (not argument.startswith("output"))]:
                error = server.error(name, **others | {argument: [path] if argument == "paths" else path})
                assert error.code == "path_not_allowed", (name, argument, path)
                tried += 1
    assert tried > 150


@posix_only
def test_a_refusal_tells_nothing_of_what_lies_outside(inside, tmp_path):
    (inside / "link.png").symlink_to(tmp_path / "scans-old" / "a.png")

    def refusal(path):
        with pytest.raises(OcrError) as caught:
            Guard([inside]).locate(str(path))
        return f"{caught.value.problem}".replace(str(path), "")

    assert (
        refusal(tmp_path / "scans-old" / "a.png")
        == refusal(tmp_path / "scans-old" / "b.png")
        == refusal(inside / "link.png")
    )


@posix_only
def test_a_folder_or_glob_never_leads_outside(start_server, inside, tmp_path):
    (inside / "door").symlink_to(tmp_path / "scans-old")
    (inside / "link.png").symlink_to(tmp_path / "scans-old" / "a.png")
    (inside / "again").symlink_to(inside)
    os.mkfifo(inside / "pipe.png")
    server = start_server(allowed_dirs=inside)
    for arguments in ({"paths": [inside]}, {"glob": f"{inside}/**/*.png"}):
        results = server.call("batch_ocr", **arguments)["results"]
        outcomes = {Path(each["path"]).name: each["ok"] or each["error"]["code"] for each in results}
        assert (len(results), outcomes) == (
            3,
            {"a.png": True, "link.png": "path_not_allowed", "pipe.png": "path_not_allowed"},
        )
    assert server.error("batch_ocr", glob=f"{tmp_path}/*/a.png").code == "path_not_allowed"
    assert server.error("batch_ocr", glob=f"{inside}/*/../../*/a.png").code == "path_not_allowed"


def test_the_default_is_the_working_folder_unless_that_is_too_wide(inside, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: inside)
    for folder, roots in (
        (inside / ".hidden", [inside / ".hidden"]),
        (inside, []),
        (inside.parent, []),
        (inside.anchor, []),
    ):
        monkeypatch.chdir(folder)
        assert default_roots() == roots
    with pytest.raises(OcrError) as caught:
        Guard([]).locate(str(GOOD))
    assert "--allow" in caught.value.problem.hint


def test_relative_paths_home_and_file_urls(inside, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(inside))
    shutil.copy(GOOD, inside / "b #1.png")
    for given in ("b #1.png", "~/b #1.png", (inside / "b #1.png").as_uri()):
        assert Guard([inside]).locate(given) == inside / "b #1.png"


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("scan [1] (copy).png", None),
        ("收据.png", None),
        (unicodedata.normalize("NFD", "reçu été.png"), "reçu été.png"),
        ("Screenshot 9.41\u202fAM.png", "Screenshot 9.41 AM.png"),
    ],
)
def test_awkward_names_open(server, tmp_path, stored, asked):
    shutil.copy(GOOD, tmp_path / stored)
    assert server.call("ocr_image", path=tmp_path / (asked or stored))["text"] == truth("receipt")


def test_a_messy_folder_is_read_in_natural_order(server, tmp_path):
    folder = tmp_path / "box [2]"
    (folder / "sub").mkdir(parents=True)
    for name in ("p10.png", "p2.PNG", "sub/unnamed", "._p2.png"):
        shutil.copy(GOOD, folder / name)
    for name, data in {"Thumbs.db": b"\xd0\xcf", "notes.txt": b"notes", "p3.png": b""}.items():
        (folder / name).write_bytes(data)
    result = server.call("batch_ocr", paths=[folder, tmp_path / "gone.png"])
    outcomes = [(Path(each["path"]).name, each["ok"] or each["error"]["code"]) for each in result["results"]]
    assert outcomes == [
        ("p2.PNG", True),
        ("p3.png", "invalid_image"),
        ("p10.png", True),
        ("unnamed", True),
        ("gone.png", "file_not_found"),
    ]
    assert (result["count"], result["skipped"], result["summary"]["done"], result["summary"]["failed"]) == (5, 3, 3, 2)
    assert server.call("batch_ocr", glob=f"{folder}/p[12]*.png")["count"] == 2
    summary = server.call("batch_ocr", paths=[folder], detail="summary")
    assert ([each["ok"] for each in summary["results"]], len(summary["summary"]["weakest"])) == ([False], 3)


def test_too_many_files_are_refused(inside, monkeypatch):
    monkeypatch.setattr(limits, "FILES", 1)
    shutil.copy(GOOD, inside / "b.png")
    with pytest.raises(OcrError) as caught:
        list_files(Guard([inside]), [str(inside)])
    assert caught.value.problem.code == "too_large"


@posix_only
def test_too_many_bytes_are_refused_unread(server, tmp_path):
    for name, size in (("huge.pdf", limits.FILE_BYTES), ("huge.txt", limits.TEXT_BYTES)):
        with (tmp_path / name).open("wb") as file:
            file.truncate(size + 1)
    assert server.error("ocr_pdf", path=tmp_path / "huge.pdf").code == "too_large"
    assert server.error("evaluate_accuracy", ground_truth_path=tmp_path / "huge.txt", ocr_text="").code == "too_large"
    assert (
        server.error("evaluate_accuracy", ground_truth_text="a" * (limits.TEXT_CHARS + 1), ocr_text="").code
        == "too_large"
    )


def test_many_missing_paths_cost_one_listing_of_their_folder(inside, monkeypatch):
    listed, iterdir = [], Path.iterdir
    monkeypatch.setattr(Path, "iterdir", lambda folder: listed.append(folder) or iterdir(folder))
    paths = [str(inside / f"a{number}.png") for number in range(300)]
    entries = list_files(Guard([inside]), [*paths, str(inside / "a.png")]).entries
    hints = [entry.problem.hint for entry in entries if entry.problem]
    assert listed == [inside]
    assert len(hints) == 300
    assert sum("Did you mean" in hint for hint in hints) == MOST_SUGGESTIONS


@pytest.mark.parametrize(("paths", "glob"), [(["a.png"], ""), ([], "**/*.png")])
def test_listing_stops_at_the_deadline(inside, paths, glob):
    with pytest.raises(OcrError) as caught:
        list_files(Guard([inside]).for_call(deadline=0), paths, glob)
    assert caught.value.problem.code == "timeout"


def test_a_missing_path_of_many_parts_is_just_missing(server, tmp_path):
    assert server.error("ocr_image", path=f"{tmp_path}{'/a' * 1500}").code == "file_not_found"
