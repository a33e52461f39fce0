"""From the path of a zip to an agent."""

import importlib.util
import warnings
from pathlib import Path

from batman_env.agents.networks.network import Network, NetworkAgent
from batman_env.agents.networks.sb3_zip.archive import Archive, NeedsTrust, blaming
from batman_env.agents.networks.sb3_zip.environment import Environment, read_environment
from batman_env.agents.networks.sb3_zip.mlp import read_mlp
from batman_env.agents.networks.sb3_zip.remembering import Remembering, RememberingAgent, state_size
from batman_env.agents.networks.sb3_zip.unpickling import unpickle
from batman_env.errors import InputError
from batman_env.extras import require_extra

DAMAGED = "not a model that Stable-Baselines3 saved, or a damaged one"


def load_sb3_zip(
    path: Path, name: str, seed: int | None, *, sample: bool = False, trust: bool = False
) -> NetworkAgent:
    if importlib.util.find_spec("torch") is None:
        require_extra("train", f"Reading {path}")
    try:
        with blaming(DAMAGED):
            archive = Archive(path)
            learned_in = read_environment(archive)
        network = _read_network(archive, learned_in, trust)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if learned_in.doubt:
        warnings.warn(f"{path}: {learned_in.doubt}.", stacklevel=4)
    kind = RememberingAgent if isinstance(network, Remembering) else NetworkAgent
    rules, form = learned_in.rules, learned_in.form
    return kind(network, rules, name=name, seed=seed, sample=sample, form=form)


def _read_network(archive: Archive, learned_in: Environment, trust: bool) -> Network:
    if learned_in.all_seats:  # This comes before the advice to pass --trust, which would not help.
        _refuse_a_memory(archive, learned_in.frames)
    try:
        with blaming(DAMAGED):
            network: Network = read_mlp(archive)
    except NeedsTrust as reason:
        if not trust:
            raise InputError(
                f"it has {reason}, so only unpickling can load it, and that can run any code. "
                "If you trust the file, pass --trust (in Python, trust=True)."
            ) from None
        network = unpickle(archive.path)
    if network.inputs != learned_in.size * learned_in.frames:
        raise InputError(f"{DAMAGED} (its weights do not fit its observations).")
    remembers = learned_in.frames > 1 or state_size(network)
    return Remembering(network, learned_in) if remembers else network


def _refuse_a_memory(archive: Archive, frames: int) -> None:
    with blaming(DAMAGED):
        has_lstm = any(name.startswith("lstm_actor.") for name in archive.weights())
    if frames > 1 or has_lstm:
        memory = "an LSTM" if has_lstm else f"stacks of {frames} frames"
        raise InputError(
            f"it learned with {memory} on the steps of all seats, but an agent is asked only at "
            'its own choices. Train it on "batman/Returns-v1", or play it in the environment that '
            "it learned in."
        )
