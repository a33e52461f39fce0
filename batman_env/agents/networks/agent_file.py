"""The agent file: a network's weights, with the rules that it learned. See `docs/training.md`."""

from collections.abc import Mapping, Sequence
from typing import Any

from batman_env.agents.networks.network import Mlp, Network, NetworkAgent, Weights
from batman_env.agents.networks.space_agent import SpaceAgent
from batman_env.agents.networks.space_scorer import SpaceScorer
from batman_env.agents.networks.tensor_file import read_tensor_file, write_tensor_file
from batman_env.checks import one_of, whole_number
from batman_env.errors import InputError
from batman_env.files import FilePath
from batman_env.forms.form import V0, Form
from batman_env.game.rules import Rules

FORMAT = "batman-agent"
VERSION = 2  # Version 1 has no "form", and means `batman_v0`.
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
) -> None:
    """`players` lists the table sizes that it learned, if not only that of `rules`."""
    facts = {
        "environment": f"batman_v{form.version}",
        "form": form.to_json(),
        "network": network.kind,
        "activation": network.activation,
        "rules": rules.to_json(),
        "players": list(players) or [rules.num_players],
        "notes": dict(notes or {}),
    }
    _make_agent(network.weights, facts, name="The network")  # Write nothing that cannot be read.
    write_tensor_file(path, FORMAT, VERSION, network.weights, facts)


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
    if one_of("network", kind, (Mlp.kind, SpaceScorer.kind)) == Mlp.kind:
        return Mlp(weights, activation)
    one_of("activation", activation, (SpaceScorer.activation,))
    return SpaceScorer(weights, rules)


def agent_for(network: Network, *arguments: Any, **options: Any) -> NetworkAgent:
    """The quickest kind of `NetworkAgent` for this network."""
    kind = SpaceAgent if isinstance(network, SpaceScorer) else NetworkAgent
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
    agent = agent_for(network, rules, players, notes=facts["notes"], form=form, **options)
    agent.check_rules(rules.replace(num_players=agent.players[0]))
    return agent
