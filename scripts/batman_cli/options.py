"""The flags that commands share: the rules' options, `--config`, `--out`, and agents' names."""

import functools
import inspect
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from batman_env.errors import InputError, brief
from batman_env.game.rules import Config, Rules, read_config
from batman_env.game.variants import VARIANTS

LIST_EXAMPLES = {"battle_die": "3,2,1", "movement_die": "1,2,2", "chip_spaces": "3,7,6,8"}

Command = Callable[..., None]
Seed = Annotated[int, typer.Option(min=0, help="Decides the deals, the dice and the agents' luck.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]
Sample = Annotated[
    bool, typer.Option("--sample", help="Networks draw their action, not play the likeliest.")
]
Trust = Annotated[
    bool,
    typer.Option("--trust", help="Allow SB3 zips to be unpickled, which can run any code in them."),
]


def _rule_flag(option: str, meaning: str, *names: str, **more: Any) -> Any:
    """The help takes the option's default from `Rules`."""
    default = getattr(Rules(), option)
    if isinstance(default, bool):
        default = ("" if default else "no-") + option.replace("_", "-")
    elif isinstance(default, tuple):
        default = ",".join(map(str, default))
    return typer.Option(*names, help=f"{meaning} [default: {default}]", **more)


def _rule_flags(
    config: Annotated[
        Path | None, typer.Option(help="A TOML file of options. Flags override it.")
    ] = None,
    variant: Annotated[
        str | None,
        typer.Option(help=f"One of {', '.join(VARIANTS)}. Other options override it."),
    ] = None,
    num_players: Annotated[
        list[str] | None,
        _rule_flag("num_players", "2, 3 or 4.", "--players", "--num-players", metavar="N"),
    ] = None,
    board: Annotated[Path | None, typer.Option(help="A board file. [default: Gotham City]")] = None,
    battle_die: Annotated[
        str | None, _rule_flag("battle_die", "Faces of bat, Catwoman and umbrella.")
    ] = None,
    emblems_needed: Annotated[
        int | None,
        typer.Option(
            help=f"To announce. [default: {Rules(2).emblems_to_announce} with two players, "
            f"else {Rules(4).emblems_to_announce}]"
        ),
    ] = None,
    explosions: Annotated[int | None, _rule_flag("explosions", "How many end the game.")] = None,
    climb_up: Annotated[
        bool | None, _rule_flag("climb_up", "Whether manholes lead up too.")
    ] = None,
    free_for_all: Annotated[str | None, _rule_flag("free_for_all", "roll or race.")] = None,
    max_turns: Annotated[int | None, _rule_flag("max_turns", "The turn limit.")] = None,
    at_limit: Annotated[
        str | None, _rule_flag("at_limit", "Who wins at the turn limit: nobody or points.")
    ] = None,
    commandos: Annotated[int | None, _rule_flag("commandos", "How many, an even number.")] = None,
    clown_pairs: Annotated[int | None, _rule_flag("clown_pairs", "How many.")] = None,
    movement_die: Annotated[str | None, _rule_flag("movement_die", "Its faces.")] = None,
    chip_spaces: Annotated[
        str | None, typer.Option(help="Each chip's circle, like 3,7,6,8. [default: drawn]")
    ] = None,
) -> Config:
    flags = {name: value for name, value in locals().items() if value is not None}
    from_file = read_config(flags.pop("config")) if config else Config({}, {})
    for name in LIST_EXAMPLES.keys() & flags.keys():
        flags[name] = _parse_counts("--" + name.replace("_", "-"), flags[name], LIST_EXAMPLES[name])
    if num_players is not None:  # Only training takes more than one.
        counts = _parse_counts("--players", ",".join(num_players), example="2")
        flags["num_players"] = counts[0] if len(counts) == 1 else counts
    return from_file._replace(options=from_file.options | flags)


def _parse_counts(flag: str, text: str, example: str) -> list[int]:
    try:
        return [int(count) for count in text.strip("()[]").replace(",", " ").split() or [""]]
    except ValueError:
        raise InputError(
            f"{flag} takes whole numbers, like {example}, not {brief(text)}."
        ) from None


def agent_names(given: Sequence[str]) -> list[str]:
    """From a flag that is repeated, or has commas. A path may hold a comma of its own."""
    return [
        name
        for text in given
        for name in ([text] if os.path.exists(text) else map(str.strip, text.split(",")))
    ]


def with_flags(make: Callable[..., Any], parameter: str) -> Callable[[Command], Command]:
    """A decorator that gives a command the flags of `make`, whose result becomes `parameter`."""
    flags = inspect.signature(make).parameters

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            made = make(**{name: arguments.pop(name) for name in flags})
            command(**{parameter: made}, **arguments)

        own = dict(inspect.signature(command).parameters)
        del own[parameter]
        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in {**own, **flags}.values()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


with_rule_flags = with_flags(_rule_flags, "config")


def kind_of(out: Path, kinds: tuple[str, ...], source: Path | None) -> str:
    """The ending of the `--out` file, checked before any work is done."""
    if out.suffix.lower() not in kinds:
        raise InputError(f"{out}: --out must end in {' or '.join(kinds)}.")
    if source is not None and os.path.realpath(out) == os.path.realpath(source):
        raise InputError(f"{out}: --out would replace the file that it is made from.")
    return out.suffix.lower()
