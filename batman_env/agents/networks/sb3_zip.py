"""Stable-Baselines3's `model.zip` as an agent.

SB3's own `load` unpickles parts of the zip, which can run any code and ties the file to library
versions. But beside each pickle SB3 writes a plain description, and for an `MlpPolicy` those and
the weights are enough. Any other policy needs `trust`.
"""

import base64
import contextlib
import importlib.util
import io
import pickletools
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from batman_env.agents.networks.network import Mlp, Network, NetworkAgent
from batman_env.errors import InputError, brief
from batman_env.extras import require_extra
from batman_env.files import parse_json

MAX_BYTES = 512 * 1024 * 1024  # of one part of the zip, unpacked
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


class _NeedsTrust(Exception):
    """Its message completes "The zip has ..."."""


def is_zip(path: Path) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(4) == b"PK\x03\x04"
    except OSError:
        return False  # The reader of agent files says why.


def load_sb3_zip(
    path: Path, name: str, seed: int | None, *, sample: bool = False, trust: bool = False
) -> NetworkAgent:
    """The zip does not say which rules it learned, so only its sizes can be checked."""
    if importlib.util.find_spec("torch") is None:
        require_extra("train", f"Reading {path}")
    try:
        with _blaming("not a model that Stable-Baselines3 saved, or a damaged one"):
            with zipfile.ZipFile(path) as archive:
                data = parse_json(_unpack(archive, "data").decode("utf-8"), "data")
                packed_weights = _unpack(archive, "policy.pth")
            _check_spaces(data)
            network: Network = _read_mlp(data, packed_weights)
    except _NeedsTrust as reason:
        if not trust:
            raise InputError(
                f"{path}: it has {reason}, so only unpickling can load it, and that can run any "
                "code. If you trust the file, pass --trust (in Python, trust=True)."
            ) from None
        network = _unpickle(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return NetworkAgent(network, name=name, seed=seed, sample=sample)


@contextlib.contextmanager
def _blaming(fault: str) -> Iterator[None]:
    """Zip files, torch and pickles each fail in many ways of their own."""
    try:
        yield
    except (InputError, _NeedsTrust):
        raise
    except Exception as error:
        raise InputError(f"{fault} ({type(error).__name__}: {str(error)[:120]}).") from None


def _unpack(archive: zipfile.ZipFile, part: str) -> bytes:
    with archive.open(part) as file:
        if archive.getinfo(part).file_size > MAX_BYTES:
            raise InputError(f"its {part} is larger than the limit of {MAX_BYTES:,} bytes.")
        return file.read(MAX_BYTES)


def _check_spaces(data: dict[str, Any]) -> None:
    observations, actions = data["observation_space"], data["action_space"]
    if not (
        observations[":type:"].endswith(".Box'>")
        and len(observations["_shape"]) == 1
        and actions[":type:"].endswith(".Discrete'>")
        and str(actions.get("start", 0)) == "0"
    ):
        raise InputError("it did not learn on this game's flat vector and its discrete actions.")
    # Only VecNormalize sets this. It may have scaled just the rewards, which does no harm.
    if data.get("_last_original_obs") and not _between_0_and_1(data.get("_last_obs")):
        raise InputError(
            "it learned on observations that VecNormalize changed, and the zip does not hold "
            "those statistics. Wrap the model in an agent of your own (module:attribute), or "
            "train with norm_obs=False: the vector is already between 0 and 1."
        )


def _between_0_and_1(pickled_array: dict[str, str] | None) -> bool:
    """Finds the numbers among the pickle's instructions, and carries out none of them."""
    if pickled_array is None:
        return False
    instructions = pickletools.genops(base64.b64decode(pickled_array[":serialized:"]))
    blobs = [value for _, value, _ in instructions if isinstance(value, bytes | bytearray)]
    numbers = np.frombuffer(max(blobs, key=len), np.float32)
    return bool(((numbers >= 0) & (numbers <= 1)).all())


def _read_mlp(data: dict[str, Any], packed_weights: bytes) -> Mlp:
    module, options = data["policy_class"].get("__module__"), data["policy_kwargs"]
    if module not in STOCK_POLICIES:
        raise _NeedsTrust(f"a policy from {brief(module)}, not the MlpPolicy of PPO or A2C")
    if options.get("features_extractor_class", FLATTEN) != FLATTEN:
        raise _NeedsTrust("a features extractor of its own")
    activation = ACTIVATIONS.get(options["activation_fn"]) if "activation_fn" in options else "tanh"
    if activation is None:
        raise _NeedsTrust(f"the activation {brief(options['activation_fn'])}")

    tensors = _read_weights(packed_weights)
    hidden = [name.removesuffix(".weight") for name in tensors if HIDDEN_LAYER.fullmatch(name)]
    hidden.sort(key=lambda layer: int(layer.rpartition(".")[2]))
    weights = {
        f"layers.{index}.{part}": tensors.pop(f"{layer}.{part}")
        for index, layer in enumerate([*hidden, "action_net"])
        for part in ("weight", "bias")
    }
    unused = [name for name in tensors if not name.startswith(CRITIC)]
    if unused:
        raise _NeedsTrust(f"weights that are no part of an MlpPolicy, such as {brief(unused[0])}")
    return Mlp(weights, activation)


def _read_weights(packed: bytes) -> dict[str, np.ndarray]:
    import torch

    try:
        tensors = torch.load(io.BytesIO(packed), map_location="cpu", weights_only=True)
    except Exception:
        # Torch's message advises turning its check off, and SB3's loader would not do so either.
        raise InputError("its policy.pth is damaged, or holds more than weights.") from None
    if sum(tensor.numel() for tensor in tensors.values()) > MAX_BYTES // 4:
        raise InputError(f"its weights are larger than the limit of {MAX_BYTES:,} bytes.")
    return {name: tensor.detach().float().numpy() for name, tensor in tensors.items()}


def _unpickle(path: Path) -> Network:
    if importlib.util.find_spec("stable_baselines3") is None:
        require_extra("train", f"Unpickling {path}")
    from stable_baselines3.common.save_util import load_from_zip_file

    with _blaming(f"{path}: its policy cannot be rebuilt, or needs more than one observation"):
        data: Any
        data, weights, _ = load_from_zip_file(path, device="cpu")
        spaces = data["observation_space"], data["action_space"]
        policy = data["policy_class"](*spaces, lambda _: 0.0, **data["policy_kwargs"])
        policy.load_state_dict(weights["policy"])
        policy.set_training_mode(False)
        network = _TorchPolicy(policy)
        network.logits(np.zeros((1, network.inputs), np.float32), np.ones((1, network.outputs)))
    return network


class _TorchPolicy(Network):
    """An unpickled policy, which plays through torch. A DQN's values stand for its logits."""

    kind = "torch"

    def __init__(self, policy: Any) -> None:
        self._policy = policy
        self.inputs, self.outputs = policy.observation_space.shape[0], int(policy.action_space.n)

    def logits(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        import torch

        with torch.no_grad():
            seen = torch.tensor(observations)
            if hasattr(self._policy, "q_net"):
                return self._policy.q_net(seen).numpy()
            return self._policy.get_distribution(seen).distribution.logits.numpy()
