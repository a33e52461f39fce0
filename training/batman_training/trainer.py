"""A training run from start to end: update, measure, save."""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import threadpoolctl
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.callbacks import BaseCallback

from batman_env import files
from batman_env.errors import InputError
from batman_env.game.rules import Rules
from batman_training import curve
from batman_training.clock import Clock
from batman_training.learner import Learner
from batman_training.parts import Parts, with_opponents, with_policy
from batman_training.plan import Plan, make_plan
from batman_training.saving import Saver
from batman_training.settings import Settings
from batman_training.stopping import stop_requests
from batman_training.storage import resuming
from batman_training.storage.run_folder import RunFolder


class Progress(NamedTuple):
    """How far a run is, after an update."""

    share_done: float
    steps: int
    seconds: float
    points: list[curve.Point]  # those just added to the learning curve


class Trained(NamedTuple):
    """A finished run: its folder, which `load_agent` takes, and its steps and seconds in all."""

    folder: Path
    steps: int
    seconds: float


def train(
    settings: Settings,
    rules: Rules,
    out: files.FilePath,
    policy: type[MaskableActorCriticPolicy] | None = None,
    callbacks: BaseCallback | Sequence[BaseCallback] = (),
    opponents: Any = None,
    *,
    resume: bool = False,
    overwrite: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
    policy_kwargs: Mapping[str, Any] | None = None,
    agents: Mapping[str, Any] | None = None,
) -> Trained:
    """Train an agent with MaskablePPO, in a run folder.

    Ctrl-C and SIGTERM save a checkpoint, and then raise `KeyboardInterrupt`. Like SB3, this seeds
    the global generators of Python, NumPy and torch.

    Args:
        settings: What to learn, how, and for how long.
        rules: The game's options. `settings.players`, if given, replaces the number of players.
        out: The run folder.
        policy: Your own subclass of sb3-contrib's `MaskableActorCriticPolicy`, in place of
            `settings.network`. The agent is then saved as SB3's zip, and loads with `trust=True`.
        callbacks: SB3 callbacks. One that returns False ends the run, which is then saved.
        opponents: In place of `settings.opponents`: an agent, one for each other seat, or a
            mixture such as `{"greedy": 0.7, my_agent: 0.3}`.
        resume: Go on with the run in `out`. The budget in `settings` is then its total, and
            `policy` and `opponents` must be given again.
        overwrite: Replace the run in `out`, once the new one has its first checkpoint.
        on_progress: Is called with a `Progress` after each update.
        policy_kwargs: Arguments for `policy`, as SB3 takes them.
        agents: Live agents for names that the settings use, such as a yardstick's.

    Returns:
        The folder, and the steps and seconds that the run has trained in all.

    Example:
        >>> run = train(Settings(seconds=30), Rules(num_players=2), "runs/first")
        >>> agent = load_agent(run.folder)
    """
    if not isinstance(settings, Settings) or not isinstance(rules, Rules):
        raise InputError("train takes a Settings and then a Rules.")
    agents = dict(agents or {})
    if opponents is not None:
        settings, live = with_opponents(settings, opponents)
        agents |= live
    if policy is not None:
        settings = with_policy(settings, policy)
    elif policy_kwargs and not settings.policy:
        raise InputError("policy_kwargs are for a policy class of your own: give policy too.")
    given = Parts(agents, policy, policy_kwargs)
    plan = make_plan(settings, rules, RunFolder(out), resume, overwrite, given)
    return carry_out(plan, callbacks, on_progress)


def carry_out(
    plan: Plan,
    callbacks: BaseCallback | Sequence[BaseCallback] = (),
    on_progress: Callable[[Progress], None] | None = None,
) -> Trained:
    folder = plan.folder
    with limited_threads(plan.settings.threads):
        learner = Learner(plan.settings, plan.rules, plan.parts, callbacks)  # before any file
        with folder.locked(), stop_requests() as must_stop:
            if not plan.resume:
                folder.check_free(plan.overwrite)  # Another run may have come in between.
            elif saved := resuming.checkpoint_to_resume(folder):
                learner.restore(saved, folder.checkpoint(saved.steps))
                resuming.put_newer_work_aside(folder, saved.steps)
            saver = Saver(learner, folder, replaces=folder.holds_run and not plan.resume)
            with saver.logging(), Clock() as clock:
                _learn(learner, saver, clock, must_stop, on_progress or (lambda _: None))
                saver.save()
                learner.callbacks.end()
            if must_stop():
                raise KeyboardInterrupt
    if not learner.steps:
        warnings.warn("The time ran out during imitation, before MaskablePPO began.", stacklevel=1)
    return Trained(folder.path, learner.steps, learner.seconds)


def _learn(
    learner: Learner,
    saver: Saver,
    clock: Clock,
    must_stop: Callable[[], bool],
    report: Callable[[Progress], None],
) -> None:
    saved_at, schedule = learner.seconds, curve.Schedule(learner, clock)
    while learner.share_done < 1:
        try:
            learner.update()
            learner.seconds += clock.lap()
            points = schedule.measure() if schedule.is_due() and not must_stop() else []
            saver.log(points)
            report(Progress(learner.share_done, learner.steps, learner.seconds, points))
        except Exception:
            # An opponent or a callback that fails must not cost the work since the last checkpoint.
            if learner.seconds > saved_at and not saver.replaces:
                with contextlib.suppress(Exception):
                    saver.save()
            raise
        if must_stop() or learner.callbacks.want_to_stop:
            return
        if learner.seconds - saved_at >= learner.settings.checkpoint_seconds:
            saver.save()
            saved_at = learner.seconds


@contextlib.contextmanager
def limited_threads(count: int) -> Iterator[None]:
    """NumPy's own threads only get in the way on networks this small."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with threadpoolctl.threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(before)
