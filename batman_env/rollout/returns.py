"""Returns and advantages by seat, for a learner that plays every seat of a `Batch`."""

from typing import Any, NamedTuple

import numpy as np

from batman_env.errors import InputError, brief


class SeatReturns(NamedTuple):
    """Each array has the shape `(steps, games)`, and is for the player who acted there.

    Attributes:
        returns: the targets for the value.
        advantages: the returns minus the values.
    """

    returns: np.ndarray
    advantages: np.ndarray


def returns_by_seat(
    players: Any,
    rewards: Any,
    dones: Any,
    values: Any,
    last_values: Any,
    gamma: float = 0.99,
    gae_lambda: float = 0.95,
    final_values: Any = None,
) -> SeatReturns:
    """Generalised advantage estimation, where seats act out of turn and are paid on others' moves.

    A decision collects all that its seat is paid until that seat decides again. The discount is
    applied once for each of the seat's own decisions, as in a single-agent environment.

    Args:
        players: `(steps, games)`: the seat that acted, which is `step.player` before the action.
        rewards: `(steps, games, seats)`: `step.rewards` after the action.
        dones: `(steps, games)`: `step.terminated | step.truncated` after the action.
        values: `(steps, games)`: the value of the acting seat, before the action.
        last_values: `(games, seats)`: each seat's value after the last step, for example of
            `batch.observe(seat)`.
        gamma: the discount.
        gae_lambda: 1 gives the plain returns, and 0 looks one decision ahead.
        final_values: `(steps, games, seats)`: what a game that ends there is still worth. Give
            the values of `step.final_observation` where `step.truncated`, and 0 elsewhere, so that
            the turn limit is not learned as a loss. None is 0 everywhere.
    """
    rewards = np.asarray(rewards, np.float64)
    if rewards.ndim != 3:
        raise InputError(f"rewards must be steps by games by seats, not of shape {rewards.shape}.")
    steps, games, seats = rewards.shape
    players = _shaped("players", players, (steps, games))
    dones = _shaped("dones", dones, (steps, games)).astype(np.bool_)
    values = _shaped("values", values, (steps, games))
    next_value = _shaped("last_values", last_values, (games, seats)).astype(np.float64)
    if final_values is not None:
        final_values = _shaped("final_values", final_values, rewards.shape)
    if players.dtype.kind not in "iu" or ((players < 0) | (players >= seats)).any():
        raise InputError(f"players must be seats from 0 to {seats - 1}, not {brief(players)}.")
    for name, share in (("gamma", gamma), ("gae_lambda", gae_lambda)):
        if not 0 <= share <= 1:
            raise InputError(f"{name} must be from 0 to 1, not {brief(share)}.")

    advantages, rows = np.zeros((steps, games)), np.arange(games)
    owed, next_advantage = np.zeros((2, games, seats))  # until each seat's next decision
    for step in reversed(range(steps)):
        ended, acting = dones[step], (rows, players[step])
        owed[ended] = next_advantage[ended] = 0
        next_value[ended] = 0 if final_values is None else final_values[step, ended]
        owed += rewards[step]
        td_error = owed[acting] + gamma * next_value[acting] - values[step]
        advantages[step] = td_error + gamma * gae_lambda * next_advantage[acting]
        owed[acting], next_value[acting], next_advantage[acting] = 0, values[step], advantages[step]
    return SeatReturns((advantages + values).astype(np.float32), advantages.astype(np.float32))


def _shaped(name: str, array: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(array)
    if array.shape != shape:
        raise InputError(f"{name} must have the shape {shape} to fit rewards, not {array.shape}.")
    return array
