import json
import re

import pytest
from PIL import Image

from batman_env import Board
from tests.render.games import batman, large_board_text, named_board

GOTHAM = Board.default().text


@pytest.fixture
def file(tmp_path):
    return tmp_path / "board.toml"


@pytest.mark.parametrize("text", [GOTHAM, large_board_text()], ids=["Gotham", "large"])
def test_it_prints_every_space_in_order(capsys, file, text):
    file.write_text(text, "utf-8")
    code, out, _ = batman(capsys, "board", file)
    grids = out[out.index("Sidewalk") : out.index("o circle")]
    numbers = [int(number) for number in re.findall(r"(?<![S\d])\d+", grids)]
    assert (code, numbers) == (0, list(range(Board.from_text(text).spaces)))


def test_json_holds_the_facts(capsys):
    facts = json.loads(batman(capsys, "board", "--json")[1])
    assert facts["starts"] == [4, 16, 27, 15] and facts["battle_spaces"] == [47, 57, 58, 68]
    assert facts["shafts"] == [[0, 32], [8, 40], [23, 75], [31, 83]]


def test_it_writes_both_kinds_of_picture(capsys, tmp_path):
    for name in ("board.PNG", "board.svg"):
        assert batman(capsys, "board", "--out", tmp_path / name)[0] == 0
    with Image.open(tmp_path / "board.PNG") as picture:
        assert picture.format == "PNG" and len(picture.getcolors(1 << 24)) > 100
    assert ">83</text>" in (tmp_path / "board.svg").read_text("utf-8")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_notepad_gives_the_same(capsys, file, encoding):
    file.write_bytes(GOTHAM.replace("\n", " \r\n").encode(encoding))
    assert batman(capsys, "board", file) == batman(capsys, "board")


def test_a_name_is_not_taken_for_markup(capsys, file):
    file.write_text(named_board("[red]Gotham").text, "utf-8")
    assert batman(capsys, "board", file)[1].startswith("[red]Gotham is a valid board")


def test_a_bad_board_is_refused_and_nothing_is_drawn(capsys, file):
    file.write_text(GOTHAM.replace("M.o.1", "M.o.."), "utf-8")
    code, out, error = batman(capsys, "board", file, "--out", file.with_suffix(".png"))
    assert (code, out) == (2, "") and f"{file}: Start 1 is missing" in error
    assert not file.with_suffix(".png").exists()


def test_a_wrong_out_is_refused(capsys, tmp_path):
    assert (
        "must end in .png or .svg or .toml"
        in batman(capsys, "board", "--out", tmp_path / "b.jpg")[2]
    )
    source = tmp_path / "board.svg"
    source.write_text(GOTHAM, "utf-8")
    assert batman(capsys, "board", source, "--out", source)[0] == 2
    assert source.read_text("utf-8") == GOTHAM


@pytest.mark.parametrize(
    ("words", "written"),
    [
        ([], ["board-7.toml"]),
        (["mine.toml"], ["mine.toml"]),
        (["--out", "mine.toml"], ["mine.toml"]),
        (["--out", "seven.svg"], ["board-7.toml", "seven.svg"]),
    ],
)
def test_it_writes_a_generated_board(capsys, tmp_path, monkeypatch, words, written):
    monkeypatch.chdir(tmp_path)
    code, out, said = batman(capsys, "board", "--generate", 7, *words)
    assert code == 0 and out.startswith("Generated board 7 is a valid board")
    assert sorted(path.name for path in tmp_path.iterdir()) == written
    assert Board.load(written[0]) == Board.generate(7) and f"Wrote {written[0]}" in said


def test_a_generated_board_replaces_another_only_on_request(capsys, file):
    file.write_text(GOTHAM, "utf-8")
    code, _, error = batman(capsys, "board", file, "--generate", 7)
    assert code == 2 and "--overwrite" in error and file.read_text("utf-8") == GOTHAM
    assert batman(capsys, "board", file, "--generate", 7, "--overwrite")[0] == 0
    assert batman(capsys, "board", file, "--generate", 7)[0] == 0  # The same again loses nothing.
    assert Board.load(file) == Board.generate(7)
