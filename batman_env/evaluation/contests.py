"""`contest`: agents that cannot be trusted, at mixed tables. See `docs/contests.md`."""

import contextlib
import math
import numbers
import os
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from batman_env.agents import loading
from batman_env.agents.slow import Conduct
from batman_env.agents.value.luck import luck_of_games
from batman_env.checks import flag, whole_number
from batman_env.errors import InputError, brief, unknown
from batman_env.evaluation.chunks import Entrant, Logged, facts_about, named, read_games, this_cpu
from batman_env.evaluation.contest_results import SEAT, Contest, Forfeited, KeptGame
from batman_env.evaluation.evaluating import OnProgress
from batman_env.evaluation.ratings import fit_mixed_ratings
from batman_env.evaluation.statistics import UNITS_A_WIN
from batman_env.evaluation.tournaments import MAX_AGENTS, ZERO
from batman_env.files import FilePath
from batman_env.game.records import Seat, with_seats
from batman_env.game.rules import Rules, checked_rules
from batman_env.game.seeds import checked_seed, derive_seed
from batman_env.render.words import printable
from batman_env.rollout.arena import Arena
from batman_env.rollout.handins import HandIn
from batman_env.workers.local import side_by_side, usable_cores

DEFAULT_GAMES = 600
MAX_GAMES = 100_000
MOVE_SECONDS = 1.0
SUFFIXES = (".py", ".safetensors", ".zip")
GUESSABLE = 2**32
LONGEST_KEPT = 600  # events, of a game that is kept only to be watched


def contest(
    agents: FilePath | Sequence[FilePath],
    rules: Rules | None = None,
    games: int = DEFAULT_GAMES,
    seed: int | None = None,
    *,
    move_seconds: float = MOVE_SECONDS,
    adjust_luck: bool = False,
    sample: bool = False,
    trust: bool = False,
    workers: int = 1,
    on_progress: OnProgress | None = None,
) -> Contest:
    """Rate agents at mixed tables, each in a process of its own and with a clock. It is no sandbox.

    Args:
        agents: A folder of `.py` files and agent files, or a list of folders, files and built-in
            agents' names. `random` joins in, and is rated 0.
        rules: The rules to play. The default has four players.
        games: How many games each agent plays. It is rounded up to a multiple of the players.
        seed: Decides the tables, the deals and the dice. None draws one that no agent can guess.
        move_seconds: An agent that takes longer over a decision forfeits that game.
        adjust_luck: Also give the win rates and the ratings with the luck taken out.
        sample: Networks draw their action, and do not play the likeliest.
        trust: Allow an SB3 zip to be unpickled, which can run any code in it.
        workers: How many games are played at once.
        on_progress: Called with the number of games played and the number planned.
    """
    rules, seed = checked_rules(rules, {}), checked_seed(seed)
    rounds = math.ceil(whole_number("games", games, 1, MAX_GAMES) / rules.num_players)
    if not isinstance(move_seconds, numbers.Real) or not 0 < move_seconds < math.inf:
        raise InputError(f"move_seconds must be a number above 0, not {brief(move_seconds)}.")
    workers = whole_number("workers", workers, 1, MAX_AGENTS)
    options = {"sample": flag("sample", sample), "trust": flag("trust", trust)}
    entrants = _enter(agents, rules, float(move_seconds), options)
    handins = {name: agent for name, agent, _ in entrants if isinstance(agent, HandIn)}
    if seed < GUESSABLE and handins:
        warnings.warn(
            f"An agent can guess the seed {seed}, and work out every back from it. Leave the seed "
            "out, unless you trust them all.",
            stacklevel=2,
        )

    referee = Referee(
        rules, entrants, derive_seed(seed, "contest"), flag("adjust_luck", adjust_luck)
    )
    zero = [each.name for each in entrants].index(ZERO)
    # With too few agents for a table, `random` takes the other seats.
    circle = [*range(len(entrants)), *[zero] * (rules.num_players - len(entrants))]
    with contextlib.ExitStack() as stack:
        for each in handins.values():
            stack.callback(each.close)
        side_by_side(HandIn.start, list(handins.values()), usable_cores())
        for name, each in handins.items():
            if each.out:
                warnings.warn(printable(f"{name} cannot play. {each.out.fault}", 900), stacklevel=2)
        for tables in schedule(circle, rules.num_players, rounds, derive_seed(seed, "tables")):
            for played in side_by_side(referee.play, tables, workers):
                referee.note(played)
            if on_progress:
                on_progress(len(referee.games), rounds * len(circle))

    names, per_game = tuple(each.name for each in entrants), np.array(referee.games)
    seats = np.array(referee.seats)
    rated = seats["agent"], seats["win_units"] / UNITS_A_WIN, zero, derive_seed(seed, "bootstrap")
    facts = facts_about([each for each in entrants if each.name not in handins])
    said = {name: each.facts for name, each in handins.items()}
    return Contest(
        ratings=fit_mixed_ratings(*rated).named(names),
        adjusted_ratings=fit_mixed_ratings(*rated, seats["luck"]).named(names)
        if adjust_luck
        else None,
        agents=names,
        rules=rules,
        seed=seed,
        move_seconds=float(move_seconds),
        per_game=per_game,
        seats=seats,
        forfeited=referee.forfeited(),
        withdrawn=tuple(
            n for n, each in handins.items() if each.out and each.out.forfeit != "import"
        ),
        kept=referee.kept,
        networks=facts["networks"]
        | {
            n: e["network"] for n, e in said.items() if e.get("network") in ("sampled", "likeliest")
        },
        learned_seeing={n: e["sees"] for n, e in said.items() if e.get("sees") in ("hands", "all")},
        cpu=this_cpu(),
    )


# Who takes part.


def _enter(agents: Any, rules: Rules, seconds: float, options: dict[str, bool]) -> list[Entrant]:
    """Built-in agents are trusted, and play in this process."""
    given = [agents] if isinstance(agents, str | os.PathLike) else agents
    if not isinstance(given, Sequence) or not all(isinstance(e, str | os.PathLike) for e in given):
        raise InputError(f"A contest takes folders, files and names, not {brief(agents)}.")
    entries = [entry for each in given for entry in _entries(os.fspath(each))]
    if len(entries) > MAX_AGENTS:
        raise InputError(f"A contest takes at most {MAX_AGENTS} agents, not {len(entries)}.")
    if (ZERO, ZERO) not in entries:
        entries.append((ZERO, ZERO))
    if len(entries) < 2:
        raise InputError(f"A contest needs at least one agent besides {ZERO}.")
    loaded: list[Any] = [
        loading.load_for(rules, source, **options)
        if loading.is_built_in(source)
        else HandIn(source, rules, seconds, **options)
        for _, source in entries
    ]
    return named([name for name, _ in entries], loaded, number_repeats=True)


def _entries(given: str) -> list[tuple[str, str]]:
    """Each agent's name, and what to load it from."""
    path, python_file = Path(given), loading.PYTHON_FILE.fullmatch(given)
    if loading.is_built_in(given):
        return [(given, given)]
    if os.path.isdir(given) and (any(path.glob("*.py")) or not is_run_folder(path)):
        found = [
            (each.name + "/" * each.is_dir(), str(each.absolute()))
            for each in sorted(path.iterdir())
            if not each.name.startswith((".", "_"))
            and (is_run_folder(each) if each.is_dir() else each.suffix.lower() in SUFFIXES)
        ]
        if not found:
            raise InputError(f"{given} holds no agent: no file ends in {' or '.join(SUFFIXES)}.")
        return found
    if given.startswith("chat:"):
        raise InputError(f"A contest has no seat for {given}. Use a tournament for it.")
    if os.path.exists(python_file[1] if python_file else given):
        return [(given, given)]
    if not python_file and loading.REFERENCE.fullmatch(given):
        return [(given, given)]
    if path.suffix or os.sep in given:
        raise InputError(f"{given}: no such folder or file.")
    raise unknown("agent or folder", given, loading.NAMES)


def is_run_folder(folder: Path) -> bool:
    return any((folder / name).is_file() for name in (loading.AGENT_FILE, loading.AGENT_ZIP))


# Who meets whom.


class Table(NamedTuple):
    number: int  # of the game
    agents: list[int]  # by seat
    first_player: int


def schedule(circle: Sequence[int], players: int, rounds: int, seed: int) -> Iterator[list[Table]]:
    """Each round shuffles the agents in a circle, and every run of neighbours is a table.

    In a round, each agent so has each seat once, and each place in the order of play once.
    """
    rng, count = np.random.default_rng(seed), len(circle)
    # Tables with no agent in common come together, so that they can be played at once.
    starts = sorted(range(count), key=lambda start: start % players)
    for round_ in range(rounds):
        shuffled = rng.permutation(circle).tolist() * 2
        yield [
            Table(round_ * count + number, shuffled[start : start + players], round_ % players)
            for number, start in enumerate(starts)
        ]


# Playing a game, and keeping its result.


class Played(NamedTuple):
    game: np.void  # a `GAME`
    seats: np.ndarray  # of `SEAT`
    logged: Logged
    forfeits: dict[int, Conduct]  # by seat


class Referee:
    def __init__(self, rules: Rules, entrants: list[Entrant], seed: int, adjust_luck: bool) -> None:
        self.rules, self.entrants, self.seed, self.adjust_luck = rules, entrants, seed, adjust_luck
        self.games: list[np.void] = []
        self.seats: list[np.ndarray] = []
        self.kept: dict[str, dict[str, KeptGame]] = {each.name: {} for each in entrants}
        self._forfeits = Counter[tuple[str, str]]()
        self._first_forfeits: dict[tuple[str, str], tuple[str, KeptGame]] = {}

    def play(self, table: Table) -> Played:
        """Several threads may call it at once."""
        names, agents, _ = zip(*(self.entrants[index] for index in table.agents), strict=True)
        row, players = np.zeros(1, np.int64), self.rules.num_players
        arena = Arena(1, self.rules, agents, self.seed, keep_history=True, names=names)
        arena.reseed(self.seed, derive_seed(self.seed, "game", table.number))
        arena.deal(row, row + table.number, np.arange(players), table.first_player)
        with contextlib.ExitStack() as stack:
            for index in sorted(table.agents):  # In one order, so that no two games deadlock.
                if isinstance(agent := self.entrants[index].agent, HandIn):
                    stack.enter_context(agent.playing)
            arena.advance(row)

        game = read_games(arena, row)[0]
        logged = Logged(arena.states, arena.logbook.codes, arena.logbook.lengths)
        forfeits = {seat: each for (_, seat), each in arena.conduct.items() if each.forfeit}
        seats = np.zeros(players, SEAT)
        seats["agent"], seats["points"] = table.agents, game["points"][:players]
        for seat, conduct in forfeits.items():
            seats["forfeit"][seat] = conduct.forfeit
        staying = seats["forfeit"] == ""
        if game["win_units"].any() and staying.any():
            winners = staying & (seats["points"] == seats["points"][staying].max())
            seats["win_units"][winners] = UNITS_A_WIN // winners.sum()
        if self.adjust_luck:
            seats["luck"] = luck_of_games(self.rules, *logged)[0]
        return Played(game, seats, logged, forfeits)

    def note(self, played: Played) -> None:
        """Games come here in the order of their numbers."""
        self.games.append(played.game)
        self.seats.append(played.seats)
        names = [self.entrants[index].name for index in played.seats["agent"]]

        def keep(seat: int, record: Any) -> KeptGame:
            seated = with_seats(record, list(map(Seat, names)))
            return KeptGame(int(played.game["number"]), seat, seated)

        for seat, conduct in played.forfeits.items():
            key = names[seat], conduct.forfeit
            self._forfeits[key] += 1
            if key not in self._first_forfeits:
                self._first_forfeits[key] = conduct.fault, keep(seat, conduct.record)
        # A replay knows nothing of forfeits, and could name the wrong winner.
        if not played.forfeits and played.logged.lengths[0] <= LONGEST_KEPT:
            for seat, name in enumerate(names):
                kind = "won" if played.seats["win_units"][seat] else "lost"
                if kind not in self.kept[name]:
                    self.kept[name][kind] = keep(seat, played.logged.record(self.rules, 0))

    def forfeited(self) -> tuple[Forfeited, ...]:
        return tuple(
            Forfeited(*key, games, *self._first_forfeits[key])
            for key, games in sorted(self._forfeits.items())
        )
