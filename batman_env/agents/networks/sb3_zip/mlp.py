"""A stock `MlpPolicy`, rebuilt from its description and its weights."""

import re

from batman_env.agents.networks.network import Mlp
from batman_env.agents.networks.sb3_zip.archive import Archive, NeedsTrust
from batman_env.errors import brief

STOCK_POLICIES = ("stable_baselines3.common.policies", "sb3_contrib.common.maskable.policies")
FLATTEN = "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"
ACTIVATIONS = {
    f"<class 'torch.nn.modules.activation.{kind}'>": name
    for kind, name in {
        "ReLU": "relu",
        "Tanh": "tanh",
        "ELU": "elu",
        "LeakyReLU": "leaky_relu",
        "GELU": "gelu",
        "SiLU": "silu",
    }.items()
}
HIDDEN_LAYER = re.compile(r"mlp_extractor\.policy_net\.\d+\.weight")
CRITIC = ("mlp_extractor.value_net.", "value_net.")


def read_mlp(archive: Archive) -> Mlp:
    module, options = archive.data["policy_class"].get("__module__"), archive.data["policy_kwargs"]
    if module not in STOCK_POLICIES:
        raise NeedsTrust(f"a policy from {brief(module)}, not the MlpPolicy of PPO or A2C")
    if options.get("features_extractor_class", FLATTEN) != FLATTEN:
        raise NeedsTrust("a features extractor of its own")
    activation = ACTIVATIONS.get(options["activation_fn"]) if "activation_fn" in options else "tanh"
    if activation is None:
        raise NeedsTrust(f"the activation {brief(options['activation_fn'])}")

    tensors = archive.weights()
    hidden = [name.removesuffix(".weight") for name in tensors if HIDDEN_LAYER.fullmatch(name)]
    hidden.sort(key=lambda layer: int(layer.rpartition(".")[2]))
    weights = {
        f"layers.{index}.{part}": tensors.pop(f"{layer}.{part}")
        for index, layer in enumerate([*hidden, "action_net"])
        for part in ("weight", "bias")
    }
    unused = [name for name in tensors if not name.startswith(CRITIC)]
    if unused:
        raise NeedsTrust(f"weights that are no part of an MlpPolicy, such as {brief(unused[0])}")
    return Mlp(weights, activation)
