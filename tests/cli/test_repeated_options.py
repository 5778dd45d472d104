import pytest

from ocr_eval_mcp.cli.app import parse_command_line
from tests.support import FIXTURES, run_cli


@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        ("ocr a --find x --find y|z", "find", "x|y|z"),
        ("evaluate a --engine x --engine y,z", "engine", "x,y,z"),
        ("compare a --engines x --engines y,z", "engines", ["x", "y", "z"]),
        ("--allow a --env-file e serve --allow b --allow c", "allow", ["a", "b", "c"]),
        ("ocr a --lang de --lang de", "lang", "de"),
    ],
)
def test_repeats_add_up(line, name, value):
    assert getattr(parse_command_line(line.split()), name) == value


@pytest.mark.parametrize(
    "line",
    [
        "ocr a --engine x --engine y",
        "ocr a --page 1 --pages 2",
        "ocr a --password sesame --password other",
        "edit a --operation erase --operation circle",
        "evaluate a --csv x --csv y",
        "serve --port 8000 --port 8001",
        "--env-file a engines --env-file b",
    ],
)
def test_any_other_repeat_is_an_error(line, capsys):
    with pytest.raises(SystemExit):
        parse_command_line(line.split())
    complaint = capsys.readouterr().err
    assert "Give it once" in complaint
    assert "sesame" not in complaint


def test_an_operand_does_not_replace_its_option():
    done = run_cli("evaluate", "letter.gt.txt", "letter.gt.txt", "--ocr-path", "receipt.gt.txt", cwd=FIXTURES)
    assert done.returncode == 1
    assert "--ocr-path" in done.stderr
