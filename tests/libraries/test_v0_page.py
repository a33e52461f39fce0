import re
from pathlib import Path

from batman_env import Rules

PAGE = Path(__file__).parents[2] / "docs" / "v0.md"


def test_the_observation_table_is_the_layout():
    rows = re.findall(r"^\| `(\w+)` \| (\d+):(\d+) \|", PAGE.read_text("utf-8"), re.MULTILINE)
    table = {name: slice(int(start), int(stop)) for name, start, stop in rows}
    assert table == Rules().observation_layout
