"""A form: what a learner sees, does and is paid."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

from batman_env.checks import one_of, whole_number
from batman_env.engine.state import Sight
from batman_env.errors import InputError, brief, unknown
from batman_env.forms.observer import VERSIONS, AnyRules, Observer, part_names
from batman_env.forms.rewards import Reward

ACTIONS = ("spaces", "goals")
REWARDS = tuple(reward.name.lower() for reward in Reward)
SIGHTS = tuple(sight.name.lower() for sight in Sight)


@dataclass(frozen=True, init=False, repr=False)
class Form:
    """What a learner sees, does and is paid. An environment has one, as `env.unwrapped.form`.

    An agent with `act_batch` names the form that it reads in an attribute `form`. Without one it
    reads version 0.

    Args:
        version: 1 for `batman_v1`, or 0 for `batman_v0`, whose only other choice is `reward`.
        actions: "spaces" names the space to move to. "goals" names a circle or The Penguin to
            head for.
        reward: "progress", "win" or "points". None is "progress" in version 1, and "win" in 0.
        sees: "own" backs; "hands" adds those that rivals hold; "all" adds those on the board.
        hide: the names of the parts of the observation that are set to 0.
    """

    version: int
    actions: str
    reward: str
    sees: str
    hide: tuple[str, ...]

    def __init__(
        self,
        version: int = 1,
        actions: str = "spaces",
        reward: str | None = None,
        sees: str = "own",
        hide: str | Iterable[str] = (),
    ) -> None:
        version = whole_number("version", version, 0, len(VERSIONS) - 1)
        reward = ("progress" if version else "win") if reward is None else reward
        self.__dict__.update(
            version=version,
            actions=one_of("actions", actions, ACTIONS),
            reward=one_of("reward", reward, REWARDS),
            sees=one_of("sees", sees, SIGHTS),
            hide=_checked_parts(hide),
        )
        if version == 0:
            self._refuse_what_v0_lacks()

    def __repr__(self) -> str:
        return f"Form({', '.join([f'version={self.version}', *self._choices()])})"

    def on(self, rules: AnyRules) -> Observer:
        """This form's sizes and writers under `rules`. It is internal."""
        return _observer(self, rules)

    def to_json(self) -> dict[str, Any]:
        """The form as plain data."""
        return asdict(self) | {"hide": list(self.hide)}

    @staticmethod
    def from_json(data: object) -> "Form":
        """The form that `to_json` wrote as `data`."""
        if not isinstance(data, Mapping):
            raise InputError(f"A form must be a table, not {brief(data)}.")
        for name in data:
            if name not in ("version", *FORM_OPTIONS):
                raise unknown("key of a form:", name, ("version", *FORM_OPTIONS))
        return Form(**data)

    def _choices(self) -> list[str]:
        usual = Form(self.version)
        chosen = [name for name in FORM_OPTIONS if getattr(self, name) != getattr(usual, name)]
        return [f"{name}={getattr(self, name)!r}" for name in chosen]

    def _refuse_what_v0_lacks(self) -> None:
        lacks = {
            "actions": self.actions != "spaces",
            "reward": self.reward == "progress",
            "sees": self.sees != "own",
            "hide": bool(self.hide),
        }
        for name in filter(lacks.get, lacks):
            raise InputError(
                f"batman_v0 has no {name}={getattr(self, name)!r}. "
                'Use batman_v1, whose id is "batman/Returns-v1".'
            )


def sight_of(sees: object) -> int:
    """The engine's number for "own", "hands" or "all"."""
    return SIGHTS.index(one_of("sees", sees, SIGHTS))


def _checked_parts(hide: object) -> tuple[str, ...]:
    names = [hide] if isinstance(hide, str) else hide
    if not isinstance(names, Iterable):
        raise InputError(f"hide must list parts of the observation, not {brief(hide)}.")
    return tuple(sorted({one_of("hide", name, part_names()) for name in names}))


@functools.lru_cache(maxsize=32)
def _observer(form: Form, rules: AnyRules) -> Observer:
    reward = REWARDS.index(form.reward)
    return Observer(rules, form.version, form.actions == "goals", reward, form.hide)


FORM_OPTIONS = tuple(field.name for field in fields(Form))[1:]
V0 = Form(0)
