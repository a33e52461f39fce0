"""Self-play against frozen snapshots of the learner, and the baselines."""

import numpy as np

from batman_env.agents.loading import load_for
from batman_env.agents.networks.network import Network, NetworkAgent
from batman_env.game.rules import Rules
from batman_env.game.seeds import derive_seed
from batman_env.rollout.learner_games import LearnerGames, Transition
from batman_training.cast import Cast
from batman_training.settings import Settings

MEMORY = 0.9  # at each new snapshot, the old results fade by this
PRIOR_GAMES = 20  # a new snapshot starts as if it had played these at even strength
SHARPNESS = 3  # a snapshot that halves the learner's wins is chosen 2 ** 3 times as often


class League:
    """The snapshots, and how the learner does against each. All table sizes share one league."""

    def __init__(self, settings: Settings) -> None:
        self.capacity = settings.snapshots
        self.snapshots: list[Network] = []
        # Wins are counted times the number of players, so that table sizes can be added up.
        self.wins = np.zeros(self.capacity)
        self.games = np.zeros(self.capacity)
        self.last_snapshot_steps = 0

    def add(self, snapshot: Network, steps: int) -> None:
        """In a full league the easiest snapshot makes room."""
        if len(self.snapshots) < self.capacity:
            slot = len(self.snapshots)
            self.snapshots.append(snapshot)
        else:
            slot = int(self.chances().argmin())
            self.snapshots[slot] = snapshot
        self.wins *= MEMORY
        self.games *= MEMORY
        self.wins[slot] = self.games[slot] = 0
        self.last_snapshot_steps = steps

    def chances(self) -> np.ndarray:
        """Of each snapshot to be chosen: the harder it is, the higher."""
        ease = (self.wins + 0.6 * PRIOR_GAMES) / (self.games + PRIOR_GAMES)
        weights = ease[: len(self.snapshots)] ** -SHARPNESS
        return weights / weights.sum()


class LeagueGames(LearnerGames):
    """Each game seats one member of the league in all the other seats.

    The arena's agents are the learner, the baselines, and then a slot for each snapshot.
    """

    def __init__(
        self, size: int, league: League, settings: Settings, rules: Rules, cast: Cast
    ) -> None:
        super().__init__(size, **rules.options())
        baselines = [load_for(rules, cast[name]) for name in settings.baselines]
        self._first_slot = 1 + len(baselines)
        slots = [None] * league.capacity  # Like None, a network is asked only when it has a choice.
        self.set_agents([None, *baselines, *slots])
        self._league = league
        self._baseline_share = settings.baseline_share
        self._member = np.zeros(size, np.int64)

    def choose_opponents(self, rows: np.ndarray) -> np.ndarray:
        self._seat_new_snapshots()
        baselines = self._first_slot - 1
        chances = np.concatenate(
            [
                np.full(baselines, self._baseline_share / baselines),
                self._league.chances() * (1 - self._baseline_share),
            ]
        )
        self._member[rows] = 1 + self._seating_luck.choice(len(chances), len(rows), p=chances)
        return self._member[rows, None]

    def step(self, actions: object, ignored: np.ndarray | None = None) -> Transition:
        transition = super().step(actions, ignored)
        slots = self._member - self._first_slot
        counted = (transition.terminated | transition.truncated) & (slots >= 0)
        np.add.at(self._league.games, slots[counted], 1)
        wins = transition.rewards[counted] * self.rules.num_players
        np.add.at(self._league.wins, slots[counted], wins)
        return transition

    def _seat_new_snapshots(self) -> None:
        for index, snapshot in enumerate(self._league.snapshots, self._first_slot):
            if getattr(self.agents[index], "network", None) is not snapshot:
                seed = derive_seed(self._seed, "snapshot", index, self._league.last_snapshot_steps)
                self.agents[index] = NetworkAgent(snapshot, name="snapshot", seed=seed, sample=True)
