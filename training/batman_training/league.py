"""Self-play against frozen snapshots of the learner, and the baselines."""

from dataclasses import dataclass

import numpy as np

from batman_env.agents.loading import load_for
from batman_env.agents.networks.network import Network, NetworkAgent
from batman_env.game.rules import Rules
from batman_env.game.seeds import derive_seed
from batman_env.rollout.learner_games import LearnerGames, Transition
from batman_training.settings import Settings

MEMORY = 0.9  # at each new snapshot, the old results fade by this
PRIOR_GAMES = 20  # a new snapshot starts as if it had played these at even strength
SHARPNESS = 3  # a snapshot that halves the learner's wins is chosen 2 ** 3 times as often


@dataclass(eq=False)
class Snapshot:
    """A frozen copy of the learner, and how the learner does against it."""

    network: Network
    wins: float = 0.0  # times the number of players, so that table sizes can be added up
    games: float = 0.0

    @property
    def hardness(self) -> float:
        """Its chance to be chosen is in proportion to this."""
        return ((self.wins + 0.6 * PRIOR_GAMES) / (self.games + PRIOR_GAMES)) ** -SHARPNESS


class League:
    """The snapshots that new games can meet. All table sizes share one league."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.snapshots: list[Snapshot] = []
        self.last_snapshot_steps = 0

    def add(self, network: Network, steps: int) -> None:
        """In a full league the easiest snapshot makes room."""
        if len(self.snapshots) == self.capacity:
            self.snapshots.remove(min(self.snapshots, key=lambda snapshot: snapshot.hardness))
        for snapshot in self.snapshots:
            snapshot.wins *= MEMORY
            snapshot.games *= MEMORY
        self.snapshots.append(Snapshot(network))
        self.last_snapshot_steps = steps


class LeagueGames(LearnerGames):
    """Each game seats one member of the league in all the other seats, and keeps it to the end."""

    def __init__(self, size: int, league: League, settings: Settings, rules: Rules, cast) -> None:
        super().__init__(size, **rules.options())
        baselines = [load_for(rules, cast[name]) for name in settings.baselines]
        self._first_slot = 1 + len(baselines)
        self._slots = [None] * (league.capacity + 16)
        self.set_agents([None, *baselines, *self._slots])
        self._league = league
        self._baseline_share = settings.baseline_share
        self._member = np.zeros(size, np.int64)

    def choose_opponents(self, rows: np.ndarray) -> np.ndarray:
        self._member[rows] = 0
        for snapshot in self._league.snapshots:
            if snapshot not in self._slots:
                for slot, old in enumerate(self._slots):
                    if (
                        old not in self._league.snapshots
                        and slot + self._first_slot not in self._member
                    ):
                        self._slots[slot] = snapshot
                        self.agents[slot + self._first_slot] = NetworkAgent(
                            snapshot.network,
                            seed=derive_seed(self._seed, slot, self._league.last_snapshot_steps),
                            sample=True,
                        )
                        break
        baselines = self._first_slot - 1
        hard = np.array([s.hardness if s in self._league.snapshots else 0 for s in self._slots])
        chances = np.concatenate(
            [
                np.full(baselines, self._baseline_share / baselines),
                hard / hard.sum() * (1 - self._baseline_share),
            ]
        )
        self._member[rows] = 1 + self._seating_luck.choice(len(chances), len(rows), p=chances)
        return self._member[rows, None]

    def step(self, actions: object, ignored: np.ndarray | None = None) -> Transition:
        transition = super().step(actions, ignored)
        for row in (transition.terminated | transition.truncated).nonzero()[0]:
            if self._member[row] >= self._first_slot:
                snapshot = self._slots[self._member[row] - self._first_slot]
                snapshot.games += 1
                snapshot.wins += transition.rewards[row] * self.rules.num_players
        return transition
