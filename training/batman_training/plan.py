"""All that is checked and loaded before a run touches a file."""

from dataclasses import replace
from typing import NamedTuple

from batman_env import files
from batman_env.agents.base import name_of
from batman_env.errors import InputError
from batman_env.game.rules import Rules
from batman_training import starts
from batman_training.parts import Parts, load_parts
from batman_training.settings import Settings
from batman_training.storage import resuming
from batman_training.storage.run_folder import RunFolder


class Plan(NamedTuple):
    settings: Settings
    rules: Rules
    folder: RunFolder
    resume: bool
    overwrite: bool
    parts: Parts


def make_plan(
    settings: Settings,
    rules: Rules,
    folder: RunFolder,
    resume: bool,
    overwrite: bool,
    given: Parts | None = None,
) -> Plan:
    if resume and overwrite:
        raise InputError("Choose one of --resume and --overwrite.")
    settings = replace(settings, players=settings.players or (rules.num_players,))
    rules = rules.replace(num_players=settings.players[0])
    if not resume:
        folder.check_free(overwrite)
    parts = load_parts(settings, rules, given)

    has_begun = resume and resuming.checkpoint_to_resume(folder) is not None
    if settings.start and has_begun:  # The start is not needed now, and may be gone.
        stored = folder.read()[0]
        settings = replace(settings, **{name: getattr(stored, name) for name in starts.SHAPE})
    elif settings.start:
        settings, weights = starts.load_start(settings, rules)
        parts = parts._replace(start=weights)

    if resume:
        settings = resuming.with_its_own_defaults(settings, folder.read()[0])
    settings = replace(settings, version=settings.form.version)

    if resume:
        resuming.check_same_run(folder, settings, rules)
    elif folder.holds_run:
        for name, agent in parts.agents.items():
            for each in (name, *map(name_of, agent if isinstance(agent, dict) else [agent])):
                folder.check_spares(each)
        if settings.policy and folder.model.exists() and not folder.read()[0].policy:
            raise InputError(
                f"{folder.model} is not the old run's. Move it, or choose another --out."
            )
    files.check_writable(folder.description)
    return Plan(settings, rules, folder, resume, overwrite, parts)
