"""Config files."""

import pytest

from batman_env import InputError, Rules
from batman_env.game.rules import read_config


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "mine.toml").write_text(text, "utf-8")
        return read_config(tmp_path / "mine.toml")

    return read


@pytest.mark.parametrize("text", ["num_players = 2", "players = 2", "[rules]\nplayers = 2"])
def test_only_the_options_given_are_set(read, text):
    assert read(text).options == {"num_players": 2}


def test_a_variant_fills_in_what_the_file_leaves_out(read):
    config = read('max_turns = 4\nvariant = "tiny"')
    assert config.rules == Rules.variant("tiny", max_turns=4) != Rules.variant("tiny")


def test_an_empty_config_is_the_default(read):
    assert read("# nothing yet\n").rules == Rules()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max-turns = 5", "Did you mean 'max_turns'"),
        ("[trian]\nseconds = 1", "Did you mean 'train'"),
        ("[rule]\nplayers = 2", "Did you mean 'rules'"),
        ("players = 2\nnum_players = 3", "num_players is given twice"),
        ("players = 2\n[rules]\nplayers = 2", "num_players is given twice"),
        ('players = "2"', "num_players must be a whole number"),
        ("train = 5", "train must be a table"),
        ('variant = "tinny"', "Did you mean 'tiny'"),
        ("version = 2", "version 1, not 2"),
        ('board = "lost.toml"', "lost.toml: cannot be read"),
        ('board = "mine.toml"', "Unknown key 'board'"),
        ('board = "a\\u0000b"', "cannot be read"),
        ("# two\nplayers =\u00a02", r"not valid TOML.*line 2.*'players =\\xa02'"),
        ("players: 2", "not valid TOML.*line 1"),
    ],
)
def test_a_fault_is_named(read, text, cause):
    with pytest.raises(InputError, match=rf"mine\.toml: .*{cause}"):
        read(text)
