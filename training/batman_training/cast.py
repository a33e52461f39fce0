"""The agents that a run's settings name."""

from collections.abc import Mapping

from batman_env.agents.base import Agent
from batman_env.agents.loading import load_for
from batman_env.game.rules import Rules
from batman_training.settings import Settings

Cast = Mapping[str, Agent]


def load_cast(settings: Settings, rules: Rules, given: Cast | None = None) -> Cast:
    """Each agent by its name in the settings. Those in `given` are taken as they are."""
    names = (
        settings.baselines if settings.has_league else settings.opponents
    ) + settings.yardsticks
    return {name: load_for(rules, (given or {}).get(name, name)) for name in dict.fromkeys(names)}
