"""Agent files: a network's weights, with the rules that it learned. See `docs/training.md`.

They are safetensors files that name their format and version, so reading one never runs code.
Checkpoints, value files and planner files are written in the same way.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import safetensors
import safetensors.numpy

from batman_env import files
from batman_env.agents.networks.mlp import Mlp, Network, NetworkAgent, Weights
from batman_env.agents.protocols import offers
from batman_env.checks import one_of, whole_number
from batman_env.errors import InputError, brief
from batman_env.files import FilePath
from batman_env.forms.form import V0, Form
from batman_env.game.rules import Rules

MAX_BYTES = 512 * 1024 * 1024


def write_tensor_file(
    path: FilePath,
    format_name: str,
    version: int,
    tensors: Mapping[str, np.ndarray],
    facts: Mapping[str, Any],
) -> None:
    """Each of the `facts` becomes an entry of the file's metadata, as JSON.

    What could not be read back is refused, and the old file stays.
    """
    metadata = {name: files.to_json_text(value, name) for name, value in facts.items()}
    for name, text in metadata.items():
        files.parse_json(text, name)
    metadata |= {"format": format_name, "version": str(version)}
    # Safetensors writes an array's raw memory, which would scramble a transposed one.
    in_order = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
    content = safetensors.numpy.save(in_order, metadata)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: would be larger than the limit of {MAX_BYTES:,} bytes.")
    files.write_whole(path, content)


def read_tensor_file(
    path: FilePath, format_name: str, version: int, only_floats: bool = True
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The tensors and the facts, of a file of any version up to `version`, which is a fact too."""
    try:
        if os.path.getsize(path) > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes.")
        with safetensors.safe_open(os.fspath(path), "np") as file:
            metadata = dict(file.metadata() or {})
            if metadata.pop("format", None) != format_name:
                raise InputError(f"{path}: a safetensors file, but not a {format_name} file.")
            found = metadata.get("version")
            if found not in [str(each) for each in range(1, version + 1)]:
                raise InputError(
                    f"{path}: this release reads {format_name} files up to version {version}, "
                    f"not {brief(found)}."
                )
            names = file.keys()
            for name in names:
                if only_floats and file.get_slice(name).get_dtype() != "F32":
                    raise InputError(f"{path}: the tensor {brief(name)} is not float32.")
            tensors = {name: np.array(file.get_tensor(name)) for name in names}
    except InputError:
        raise
    except (safetensors.SafetensorError, OSError, ValueError, TypeError) as error:
        raise InputError(f"{path}: not a readable {format_name} file ({error}).") from None
    return tensors, {name: files.parse_json(text, path) for name, text in metadata.items()}


def format_of(path: FilePath) -> str | None:
    """The format that a file names, or None if it names none or cannot be read."""
    try:
        with safetensors.safe_open(os.fspath(path), "np") as file:
            return (file.metadata() or {}).get("format")
    except (safetensors.SafetensorError, OSError, ValueError, TypeError):
        return None


FORMAT = "batman-agent"
# Version 1 has no "form", and means `batman_v0`. Version 3 adds "illegal", and only a network that
# learned without masks needs it, so the others still open in release 0.1.0.
VERSION = 3
FACTS = {
    "environment": str,
    "network": str,
    "activation": str,
    "rules": dict,
    "players": list,
    "notes": dict,
    "form": dict,
}


def save_agent_file(
    path: FilePath,
    network: Network,
    rules: Rules,
    players: Sequence[int] = (),
    notes: Mapping[str, Any] | None = None,
    form: Form = V0,
    illegal: str | None = None,
) -> None:
    """`players` lists the table sizes that it learned, if not only that of `rules`."""
    if not isinstance(notes, Mapping | None):
        raise InputError(f"notes must be a dict, not {brief(notes)}.")
    facts: dict[str, Any] = {
        "environment": f"batman_v{form.version}",
        "form": form.to_json(),
        "network": network.kind,
        "activation": network.activation,
        "rules": rules.to_json(),
        "players": list(players) or [rules.num_players],
        "notes": dict(notes or {}),
    }
    facts |= {"illegal": illegal} if illegal else {}
    _make_agent(network.weights, facts, name="The network")  # Write nothing that cannot be read.
    write_tensor_file(path, FORMAT, VERSION if illegal else 2, network.weights, facts)


def load_agent_file(
    path: FilePath, name: str, seed: int | None = None, *, sample: bool = False
) -> NetworkAgent:
    weights, facts = read_tensor_file(path, FORMAT, VERSION)
    if facts["version"] == 1:
        facts["form"] = V0.to_json()
    try:
        return _make_agent(weights, facts, name=name, seed=seed, sample=sample)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def make_network(kind: str, weights: Weights, rules: Rules, activation: str = "relu") -> Network:
    if kind == Mlp.kind:
        return Mlp(weights, activation)
    # It brings in compiled code, which `import batman_env` can do without.
    from batman_env.agents.networks.spaces import SCORERS

    scorer = SCORERS[one_of("network", kind, (Mlp.kind, *SCORERS))]
    one_of("activation", activation, (scorer.activation,))
    return scorer(weights, rules)


def agent_for(network: Network, *arguments: Any, **options: Any) -> NetworkAgent:
    """The quickest kind of `NetworkAgent` for this network."""
    from batman_env.agents.networks.spaces import SpaceAgent

    kind = SpaceAgent if network.kind == "spaces" else NetworkAgent
    return kind(network, *arguments, **options)


def _make_agent(weights: Weights, facts: Mapping[str, Any], **options: Any) -> NetworkAgent:
    for name, kind in FACTS.items():
        if not isinstance(facts.get(name), kind):
            raise InputError(f"its metadata has no valid {name!r}.")
    form = Form.from_json(facts["form"])
    one_of("environment", facts["environment"], (f"batman_v{form.version}",))
    rules = Rules.from_json(facts["rules"])
    players = [whole_number("players", count, 2, 4) for count in facts["players"]]
    network = make_network(facts["network"], weights, rules, facts["activation"])
    if "illegal" in facts:
        options["illegal"] = one_of("illegal", facts["illegal"], ("nearest", "pass"))
    agent = agent_for(network, rules, players, notes=facts["notes"], form=form, **options)
    agent.check_rules(rules.replace(num_players=agent.players[0]))
    return agent


# `save_agent`: plain weights from any library, as an agent file.

# Torch's layers as they print, when they do what an agent file does.
ACTIVATIONS = {
    "ReLU()": "relu",
    "Tanh()": "tanh",
    "ELU(alpha=1.0)": "elu",
    "LeakyReLU(negative_slope=0.01)": "leaky_relu",
    "GELU(approximate='none')": "gelu",
    "SiLU()": "silu",
}
IDLE_IN_PLAY = ("Sequential", "Flatten", "Identity", "Dropout")


class _Module(Protocol):
    def state_dict(self) -> Mapping[str, Any]: ...

    def named_modules(self, *, remove_duplicate: bool) -> Iterator[tuple[str, Any]]: ...


class _Tensor(Protocol):
    def detach(self) -> Any: ...


def save_agent(
    path: FilePath,
    network: Any,
    rules: Rules,
    form: Form,
    activation: str | None = None,
    *,
    players: Sequence[int] = (),
    notes: Mapping[str, Any] | None = None,
    illegal: str | None = None,
) -> None:
    """Save a plain network as an agent file, which `load_agent` and every command take.

    The file holds no code, and plays without the library that trained it.

    Args:
        path: Where to write, such as "agent.safetensors".
        network: Dense layers from the observation to one score for each action: a torch
            `Sequential`, its `state_dict()`, or a list of (weight, bias) pairs. A weight has the
            shape (outputs, inputs), as in torch, so transpose those of Flax and Keras.
        rules: The rules that it learned, such as `env.unwrapped.rules`.
        form: The form that it learned in, such as `env.unwrapped.form`.
        activation: What stands between the layers: "relu", "tanh", "elu", "leaky_relu", "gelu" or
            "silu". A `Sequential` tells this itself.
        players: The table sizes that it learned, if not only that of `rules`.
        notes: Plain data to keep with it, which comes back as the agent's `notes`.
        illegal: For a network that learned without masks, how its environment played an illegal
            action: "nearest", as `batman_v2` does, or "pass". It is then played in that way.

    Example:
        >>> save_agent("agent.safetensors", actor, env.unwrapped.rules, env.unwrapped.form)
    """
    if not isinstance(rules, Rules) or not isinstance(form, Form):
        raise InputError("save_agent needs a Rules and a Form: an environment has both.")
    if offers(network, _Module):
        found = _activation_of(network)
        if found and activation not in (None, found):
            raise InputError(f"The network's activation is {found!r}, not {brief(activation)}.")
        network, activation = network.state_dict(), found
    weights = _weights_of(network)
    if activation is None and len(weights) > 2:
        raise InputError('Say what stands between the layers, such as activation="tanh".')
    try:
        mlp = Mlp(weights, activation or "relu")
    except InputError as error:
        raise InputError(f"The network cannot be saved: {error}") from None
    save_agent_file(path, mlp, rules, players, notes, form, illegal)


def _activation_of(module: _Module) -> str | None:
    """Any other kind of module would be saved as something that it is not."""
    layers = [
        "Linear" if type(part).__name__ == "Linear" else _without_inplace(repr(part))
        for _, part in module.named_modules(remove_duplicate=False)
        if type(part).__name__ not in IDLE_IN_PLAY
    ]
    between = set(layers[1::2])
    is_plain = set(layers[::2]) == {"Linear"} and len(layers) % 2 and len(between) <= 1
    if not is_plain or not between <= ACTIVATIONS.keys():
        raise InputError(
            "save_agent takes a Sequential of Linear layers with one kind of activation between "
            f"them, not {brief(layers)}. Give any other network an act_batch method instead."
        )
    return ACTIVATIONS[between.pop()] if between else None


def _without_inplace(text: str) -> str:
    return text.replace(", inplace=True", "").replace("inplace=True", "")


def _weights_of(network: Any) -> dict[str, np.ndarray]:
    try:
        if isinstance(network, Mapping):
            names = [name.removesuffix("weight") for name in network if name.endswith("weight")]
            if len(network) != 2 * len(names):
                raise KeyError("one weight and one bias for each layer")
            network = [(network[f"{name}weight"], network[f"{name}bias"]) for name in names]
        return {
            f"layers.{index}.{name}": _array(part)
            for index, pair in enumerate(network)
            for name, part in zip(("weight", "bias"), pair, strict=True)
        }
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(
            f"Each layer must have one weight and one bias, unlike in {brief(network)}."
        ) from None


def _array(part: Any) -> np.ndarray:
    return np.asarray(part.detach().cpu().float() if offers(part, _Tensor) else part, np.float32)
