"""A clear word when a feature's optional packages are not installed."""

import importlib.util

MODULES = {
    "train": (
        "torch",
        "stable_baselines3",
        "sb3_contrib",
        "tensorboard",
        "matplotlib",
        "filelock",
        "threadpoolctl",
    ),
    "report": ("matplotlib",),
    "web": ("starlette", "uvicorn"),
    "cluster": ("distributed",),
    "openspiel": ("pyspiel",),
    "chat": ("openai",),
    "textarena": ("textarena",),
    "peers": ("pyspiel", "pygame"),
    "pgx": ("pgx", "jax"),
}


class MissingExtraError(ImportError):
    """The message says what to install."""


def install_hint(extra: str) -> str:
    return f'In the batman-env clone, run: pip install ".[{extra}]"'


def require_extra(extra: str, feature: str) -> None:
    missing = [name for name in MODULES[extra] if importlib.util.find_spec(name) is None]
    if missing:
        raise MissingExtraError(
            f"{feature} needs batman-env[{extra}] ({', '.join(missing)} missing). "
            + install_hint(extra)
        )
