import pytest

from ocr_eval_mcp.documents.systems import find_systems
from ocr_eval_mcp.errors import OcrError, Problem
from ocr_eval_mcp.fs.folders import list_files
from ocr_eval_mcp.fs.guard import Guard


@pytest.fixture
def find(tmp_path):
    def find(files, given=("gpt",), scans="scans", taken=()):
        for name in files.split():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        guard = Guard([tmp_path])
        entries = list_files(guard, [str(tmp_path / scans)]).entries
        return find_systems(guard, [str(tmp_path / path) for path in given], entries, taken)

    return find


def paired(system):
    return {
        f"{scan.parent.name}/{scan.name}": "ambiguous"
        if isinstance(file, Problem)
        else file.relative_to(system.path).as_posix()
        for scan, file in system.files.items()
    }


@pytest.mark.parametrize("name", ["x.md", "X.TXT", "x.gpt.md", "x.gpt-4.1.html", "x.png.ocr.txt", "deep/x.alto.xml"])
def test_a_reading_pairs_by_name(find, name):
    (system,) = find(f"scans/x.png scans/y.png gpt/{name} gpt/x.gt.txt gpt/x.2.md gpt/xx.md gpt/x.json")
    assert paired(system) == {"scans/x.png": name}


@pytest.mark.parametrize(
    ("files", "scans", "expected"),
    [
        ("scans/a/x.png scans/b/x.png gpt/a/x.md", "scans", {"a/x.png": "a/x.md"}),
        ("scans/a/x.png gpt/a/x.md gpt/b/x.md", "scans/a/x.png", {"a/x.png": "a/x.md"}),
        ("scans/a/x.png scans/y.png gpt/x.md gpt/y.md", "scans", {"a/x.png": "x.md", "scans/y.png": "y.md"}),
        ("scans/x.png scans/x.1.png gpt/x.1.md", "scans", {"scans/x.1.png": "x.1.md"}),
        ("scans/x.png scans/x.back.png gpt/x.md gpt/x.back.md", "scans/x.png", {"scans/x.png": "x.md"}),
        ("scans/x.png scans/x.pdf gpt/x.pdf.txt", "scans", {"scans/x.pdf": "x.pdf.txt"}),
        ("scans/x.png gpt/x.md gpt/x.txt", "scans", {"scans/x.png": "ambiguous"}),
        ("scans/a/x.png scans/b/x.png gpt/x.md", "scans", {"a/x.png": "ambiguous", "b/x.png": "ambiguous"}),
    ],
)
def test_no_reading_goes_to_the_wrong_scan(find, files, scans, expected):
    assert paired(find(files, scans=scans)[0]) == expected


def test_one_file_for_one_scan_may_have_any_name(find, tmp_path):
    (system,) = find("scans/x.png answer.out", ["answer.out"])
    assert system.name == "answer"
    assert system.files == {tmp_path / "scans/x.png": tmp_path / "answer.out"}


def test_names_are_distinct(find):
    given = ["a/out", "b/out", "old/tesseract", "x.md", "x.txt", "x.txt"]
    systems = find("scans/x.png a/out/x.md b/out/x.md old/tesseract/x.md x.md x.txt", given, taken=["tesseract"])
    assert [system.name for system in systems] == ["a/out", "b/out", "old/tesseract", "x.md", "x.txt"]


def test_a_system_that_pairs_with_nothing_is_an_error(find):
    with pytest.raises(OcrError, match=r"No reading in .*gpt pairs"):
        find("scans/x.png gpt/y.md")
