"""The manual's tables of parts and facts are the layouts."""

import re
from pathlib import Path

import pytest

from batman_env import batman_v0, batman_v1, batman_v2

DOCS = Path(__file__).parents[2] / "docs"
NEWEST, EARLIER = ((DOCS / name).read_text("utf-8") for name in ("observation.md", "v0.md"))
SHARED = NEWEST.partition("### What play has shown")[0]
ON_V1, _, ON_V0 = EARLIER.partition("## Version 0")


@pytest.mark.parametrize(
    ("version", "text"),
    [(batman_v0, SHARED + ON_V0), (batman_v1, SHARED + ON_V1), (batman_v2, NEWEST)],
    ids=["v0", "v1", "v2"],
)
def test_the_manual_lists_every_part_and_fact(version, text):
    parts = re.findall(r"^\| `(\w+)` \| (\d+):(\d+) \|", text, re.MULTILINE)
    listed = {name: slice(int(start), int(stop)) for name, start, stop in parts}
    assert listed == version.env().observation_layout
    columns = re.findall(r"^\| (\d) \| `(\w+)` \|", text, re.MULTILINE)
    facts = getattr(version, "SPACE_FACTS", ())
    assert columns == [(str(column), name) for column, name in enumerate(facts)]
