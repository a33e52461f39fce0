"""Many games with agents in their seats. The vector environments and evaluation run on this."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from batman_env.agents.base import Agent, BuiltInAgent, name_of, seeded
from batman_env.agents.scripted.agent import ScriptedAgent
from batman_env.agents.scripted.styles import Style, autoplay, log_rows
from batman_env.agents.user import AgentMaker
from batman_env.engine import many_games, one_game
from batman_env.engine.dice import scramble
from batman_env.engine.state import NOBODY
from batman_env.errors import AgentError, IllegalActionError
from batman_env.game import history
from batman_env.game.game import Game
from batman_env.game.game_array import GameArray
from batman_env.game.position import Position
from batman_env.game.rules import Rules
from batman_env.game.seeds import derive_seed, dice_key
from batman_env.rollout.logbook import Logbook

OVER = -1


class Arena(GameArray):
    """`seating[row, seat]` is an index into `agents`, where None stands for the caller.

    Scripted agents play inside compiled code, an agent with `act_batch` is asked once for all the
    games that wait for it, and only the others are asked game by game. A game's deal, its dice and
    its scripted agents' luck depend on the seed and its number alone. The class is internal, and
    trusts its arguments.
    """

    def __init__(
        self,
        size: int,
        rules: Rules,
        agents: Sequence[Agent | None],
        seed: int,
        keep_history: bool = False,
    ) -> None:
        super().__init__(size, rules)
        self.seating = np.zeros((self.size, rules.num_players), np.int64)
        self.numbers = np.zeros(self.size, np.int64)
        self._own_agents: dict[tuple[int, int], Agent] = {}  # made for one row and seat
        self.set_agents(agents, keep_history)
        self.reseed(seed)

    def set_agents(self, agents: Sequence[Agent | None], keep_history: bool = False) -> None:
        """Only before the first deal."""
        self.agents = list(agents)
        self._styles = np.array([_style_of(agent) for agent in agents], np.int64)
        self._log = Logbook(self.size, keep_history or any(map(_needs_history, agents)))

    def reseed(self, seed: int, agents_seed: int | None = None) -> None:
        """`agents_seed` sets the streams of searching and sampling agents apart from the games'."""
        self._seed = seed
        agents_seed = seed if agents_seed is None else agents_seed
        self.agents = [
            None if agent is None else seeded(agent, derive_seed(agents_seed, "agent", index))
            for index, agent in enumerate(self.agents)
        ]

    def deal(
        self, rows: np.ndarray, numbers: np.ndarray, seating: Any, first_players: Any = NOBODY
    ) -> None:
        """Start the seed's games `numbers` in `rows`. Nobody plays until `advance`."""
        self._seat(rows, numbers, seating)
        events = self._deal(dice_key(self._seed), rows, self.numbers[rows], first_players)
        log_rows(self._log.codes, self._log.lengths, rows, events)

    def resume(self, rows: np.ndarray, numbers: np.ndarray, seating: Any, record: object) -> None:
        """Like `deal`, but every row goes on from a record, with its own dice."""
        position = deque(Position._replay(record), maxlen=1).pop()
        codes = history.to_codes(position._history)
        self._seat(rows, numbers, seating)
        self._log.fill(rows, codes)
        self._matches[rows] = np.frombuffer(position._memory, self._matches.dtype)
        events, key = np.empty(len(rows), np.int64), dice_key(self._seed)
        for i, row in enumerate(rows):
            self._matches["dice"]["key"][row] = scramble(key, int(numbers[i]))
            memory = self._matches[row : row + 1].view(np.uint8)
            events[i] = one_game.roll_due_dice(memory, self.rules.tables)
        log_rows(self._log.codes, self._log.lengths, rows, events)

    def advance(self, rows: np.ndarray) -> None:
        """Let the agents play until each game is over, or the caller has a choice to make."""
        is_agent = np.array([agent is not None for agent in self.agents] + [False])
        while len(rows):
            waiting_for = self._autoplay(rows)
            asked = is_agent[waiting_for]  # OVER picks the last entry.
            rows, waiting_for = rows[asked], waiting_for[asked]
            for index in np.unique(waiting_for):
                self._ask(self.agents[index], rows[waiting_for == index])

    def play(self, rows: np.ndarray, actions: np.ndarray) -> None:
        """Carry out legal actions, in games that `advance` has left waiting."""
        events = np.empty(len(rows), np.int64)
        many_games.play_rows(self._matches, self.rules.tables, rows, actions, events)
        log_rows(self._log.codes, self._log.lengths, rows, events)

    @property
    def states(self) -> np.ndarray:
        """Every game's true state, for reading results. See `engine/state.py`."""
        return self._matches["game"]

    @property
    def decisions(self) -> np.ndarray:
        return self._matches["decisions"]

    @property
    def logbook(self) -> Logbook:
        return self._log

    def earned(self, seats: Any, pay_points: bool = False) -> np.ndarray:
        """Each game's rewards so far for one seat: at the end, its win share or its points."""
        seats = np.broadcast_to(seats, self.size).astype(np.int64)
        out = np.empty(self.size)
        many_games.earnings(self._matches, self.rules.tables, seats, pay_points, out)
        return out

    def game(self, row: int) -> Game:
        """A copy of one game. It has a history, and so a record, only if the arena keeps them."""
        return Game._assemble(self.rules, self._memory_of(row), self._log.history(row))

    def _seat(self, rows: np.ndarray, numbers: np.ndarray, seating: Any) -> None:
        self.numbers[rows] = numbers
        self.seating[rows] = seating
        self._log.clear(rows)
        if self._own_agents:
            for row in rows.tolist():
                for seat in range(self.rules.num_players):
                    self._own_agents.pop((row, seat), None)

    def _autoplay(self, rows: np.ndarray) -> np.ndarray:
        waiting_for = np.empty(len(rows), np.int64)
        games = (self._matches, self.rules.tables, rows, self.seating, self._styles)
        while not autoplay(*games, self._log.codes, self._log.lengths, waiting_for):
            self._log.grow()
        return waiting_for

    def _ask(self, agent: Any, rows: np.ndarray) -> None:
        if hasattr(agent, "act_batch"):
            actions = self._ask_batch(agent, rows)
        else:
            actions = np.array([self._ask_one(agent, row) for row in rows.tolist()], np.int64)
        legal = self._legal(rows, actions)
        if not legal.all():
            game = self.game(rows[legal.argmin()])
            raise agent_failed(agent, game, game._illegal(int(actions[legal.argmin()])))
        self.play(rows, actions)

    def _ask_batch(self, agent: Any, rows: np.ndarray) -> np.ndarray:
        observations, masks = self._observe(rows, self.states["player"][rows])
        try:
            return self._whole_numbers(agent.act_batch(observations, masks), len(rows))
        except (Exception, SystemExit) as error:
            raise agent_failed(agent, self.game(rows[0]), error) from error

    def _ask_one(self, agent: Agent, row: int) -> int:
        game = self.game(row)
        seat = game.player or 0
        try:
            if not isinstance(agent, AgentMaker):
                return game._checked_action(agent.act(game.view(seat)))
            if (row, seat) not in self._own_agents:
                seed = derive_seed(self._seed, "own agent", int(self.numbers[row]), seat)
                self._own_agents[row, seat] = agent.with_seed(seed)
            return game._checked_action(self._own_agents[row, seat].act(game.view(seat)))
        except (Exception, SystemExit) as error:
            raise agent_failed(agent, game, error) from error


def agent_failed(agent: Agent, game: Game, error: BaseException) -> AgentError:
    """The error that names an agent, and carries the game's record if there is one."""
    illegal = isinstance(error, IllegalActionError)
    what = f"played illegally. {error}" if illegal else f"raised {error!r}."
    record = None if game._history is None else game.record()
    return AgentError(f"The agent {name_of(agent)}, as player {game.player}, {what}", record)


def _style_of(agent: Agent | None) -> int:
    if isinstance(agent, ScriptedAgent):
        return agent.style
    # An agent that is asked game by game may keep a memory, so it sees every decision.
    batched = agent is None or hasattr(agent, "act_batch")
    return Style.ASK_IF_CHOICE if batched else Style.ASK_ALWAYS


def _needs_history(agent: Agent | None) -> bool:
    """A user's agent may read the history, and its record is wanted if it fails."""
    return isinstance(agent, AgentMaker) or not isinstance(agent, BuiltInAgent | None)
