"""The API page is true, every public name explains itself, and the manual uses no other."""

import ast
import re

import pytest

from tests import api_page
from tests.test_docs import PAGES, ROOT, python_blocks

THINGS = {f"{module}.{name}": thing for module, name, thing in api_page.public_things()}


def test_the_page_is_what_the_code_says():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert page == api_page.page(), "Run: python -m tests.api_page > docs/api.md"


@pytest.mark.parametrize("name", [name for name in THINGS if not name.split(".")[-1].isupper()])
def test_a_public_name_has_a_docstring_with_its_arguments(name):
    lacking = []
    for part, thing in {"": THINGS[name], **api_page.members(THINGS[name])}.items():
        words = set(re.findall(r"\w+", thing.__doc__ or ""))
        made_up = not words or thing.__doc__.startswith(f"{getattr(thing, '__name__', '')}(")
        missing = [each.name for each in api_page.arguments(thing) or () if each.name not in words]
        if made_up or missing:
            lacking.append((part, missing or "a docstring"))
    assert not lacking


def test_the_manual_and_the_examples_import_only_public_names():
    sources = [block for page in PAGES for block in python_blocks(page)]
    sources += [file.read_text(encoding="utf-8") for file in (ROOT / "examples").glob("*.py")]
    imported = set()
    for node in (node for source in sources for node in ast.walk(ast.parse(source))):
        if isinstance(node, ast.ImportFrom):
            imported |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
    ours = {name for name in imported if name.startswith("batman_")}
    examples = {file.stem for file in (ROOT / "examples").glob("*.py")}
    assert len(ours) > 10 and not ours - {*THINGS, *api_page.PUBLIC}
    assert not {name.partition(".")[0] for name in imported} & examples
