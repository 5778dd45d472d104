import pytest

from ocr_eval_mcp.engines.finereader import FineReader
from tests.support import posix_only


@posix_only
@pytest.mark.parametrize(
    "place",
    ["Program Files/ABBYY FineReader 16/FineReaderOCR.exe", "Program Files (x86)/ABBYY FineReader 15/FineCmd.exe"],
)
def test_finereader_is_found_where_it_installs_without_the_x86_variable(tmp_path, monkeypatch, place):
    monkeypatch.setenv("PROGRAMFILES", str(tmp_path / "Program Files"))
    assert not FineReader().probe().available
    (tmp_path / place).parent.mkdir(parents=True)
    (tmp_path / place).touch(0o700)
    assert FineReader().probe().available
