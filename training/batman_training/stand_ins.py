"""Names for agents that are already loaded, since a run's settings hold only names.

An agent that came from another machine, or was loaded to sample, has no name that `load_agent`
could find it by. While it is lent, a `module:attribute` name leads to it.
"""

import contextlib
import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import SimpleNamespace

from batman_env.agents.base import Agent
from batman_training.settings import Settings

AGENT_SETTINGS = ("opponents", "baselines", "yardsticks")

lent = SimpleNamespace()


@contextlib.contextmanager
def standing_in(settings: Settings, agents: Mapping[str, Agent]) -> Iterator[Settings]:
    """Yields the settings, with stand-ins for those of its names that `agents` holds."""
    attributes = {name: _attribute(name) for name in agents}

    def rename(name: str) -> str:
        return f"{__name__}:lent.{attributes[name]}" if name in agents else name

    renamed = {field: tuple(map(rename, getattr(settings, field))) for field in AGENT_SETTINGS}
    vars(lent).update({attributes[name]: agent for name, agent in agents.items()})
    try:
        yield replace(settings, **renamed)  # type: ignore[arg-type]
    finally:
        for attribute in attributes.values():
            delattr(lent, attribute)


def _attribute(name: str) -> str:
    """The same for one name every time, so that a run can be resumed."""
    digest = hashlib.sha256(ascii(name).encode()).hexdigest()[:8]
    return f"agent_{re.sub(r'[^A-Za-z0-9]', '_', name)}_{digest}"
