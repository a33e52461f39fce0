"""What `docs/v0.md` says of version 1, slow and obvious, from the events alone."""

import functools
import math

from tests.game.second_reading import SecondReading

FACES = ["bat", "catwoman", "umbrella"]


@functools.cache
def all_steps(ways):
    """From each space to each other, with no figure on the board."""
    table = []
    for origin in range(len(ways)):
        steps, edge, far = [math.inf] * len(ways), {origin}, 0
        while edge:
            for space in edge:
                steps[space] = far
            edge = {to for space in edge for to, _ in ways[space] if steps[to] == math.inf}
            far += 1
        table.append(steps)
    return table


def share_covered(left, whole):
    return 1 if left == 0 else 1 - left / whole if left < whole else 0


class SecondReadingV1(SecondReading):
    def __init__(self, record, board_text):
        super().__init__(record, board_text)
        self.passed = [set() for _ in self.starts]
        self.battled = [set() for _ in self.starts]
        self.last_turn = {}
        self.roll = self.previous = None
        self.spaces = range(len(self.map.marks))
        self.circles = [space for space in self.spaces if self.map.marks[space] == "o"]
        self.steps = all_steps(tuple(map(tuple, self.map.steps)))
        battle_spaces = [space for space in self.spaces if self.map.marks[space] == "B"]
        self.to_penguin = [min(row[space] for space in battle_spaces) for row in self.steps]

    def answer(self, value):
        player, kind, legal = self.question
        if kind == "roll":
            self.roll = value
        elif kind == "move":
            for space in self.chip_on.keys() & set(legal):
                (self.battled if space == value else self.passed)[player].add(self.chip_on[space])
            self.last_turn[player] = [self.roll, self.positions[player], value, None]
        elif kind == "battle" and self.previous == "move":
            self.last_turn[player][3] = value
        self.previous = kind
        super().answer(value)

    def may_battle_penguin(self, player):
        return player in self.announced or self.race_open

    def play_parts(self, observer):
        seats = [(observer + place) % self.players for place in range(self.players)]
        parts = {name: [0] * 66 for name in ("passed", "battled")}
        parts |= {name: [0] * 4 for name in ("last_roll", "last_from", "last_to")}
        parts |= {"last_battle": [0] * 12, "turns": [self.turns / self.max_turns]}
        for place, seat in enumerate(seats[1:]):
            for name, chips in (("passed", self.passed), ("battled", self.battled)):
                for chip in chips[seat]:
                    parts[name][22 * place + chip] = 1
        for place, seat in enumerate(seats):
            if seat in self.last_turn:
                roll, origin, target, face = self.last_turn[seat]
                parts["last_roll"][place] = roll / 7
                parts["last_from"][place] = (origin + 1) / len(self.spaces)
                parts["last_to"][place] = (target + 1) / len(self.spaces)
                if face:
                    parts["last_battle"][3 * place + FACES.index(face)] = 1
        return parts

    def space_facts(self, observer):
        """Each fact as a dict by space, without its zeros."""
        here, odds = self.positions[observer], self.odds(observer)
        odds_on = {space: float(odds[chip]) for space, chip in self.chip_on.items()}
        rivals = self.positions[:observer] + self.positions[observer + 1 :]
        facts = {"chip": dict.fromkeys(odds_on, 1), "odds": odds_on}
        facts |= {"own": {here: 1}, "rival": dict.fromkeys(rivals, 1)}
        facts |= {"odds_in_reach": {}, "way_to_chip": {}, "way_to_penguin": {}}
        if self.outcome or self.question[:2] != (observer, "move"):
            return facts

        reach = self.question.legal
        if observer not in self.announced:
            facts["odds_in_reach"] = {at: 10 * odds_on[at] for at in reach if at in odds_on}
            hopeful = [at for at in odds_on if odds_on[at] and self.steps[here][at] < math.inf]
            if hopeful and not set(hopeful) & set(reach):
                target = min(hopeful, key=lambda at: (self.steps[here][at], self.chip_on[at]))
                facts["way_to_chip"] = {
                    at: 10 * share_covered(self.steps[at][target], self.steps[here][target])
                    for at in [*reach, target]
                }
        if self.may_battle_penguin(observer):
            facts["way_to_penguin"] = {
                at: 10 * share_covered(self.to_penguin[at], self.to_penguin[here]) for at in reach
            }
        return facts

    def goals(self):
        """The legal goals of the player to act, each with the action that it stands for."""
        player, kind, legal = self.question
        penguin = len(self.circles)
        if kind != "move":
            return {penguin + 1 + (action == self.no): action for action in legal}

        def nearest(steps):
            return min(legal, key=lambda at: (steps(at), at in self.chip_on, at))

        goals = {
            goal: nearest(lambda at, circle=circle: self.steps[at][circle])
            for goal, circle in enumerate(self.circles)
            if circle in self.chip_on and self.steps[self.positions[player]][circle] < math.inf
        }
        if self.may_battle_penguin(player) or not goals:
            goals[penguin] = nearest(self.to_penguin.__getitem__)
        return goals

    def progress(self, player):
        total = 2 * min(self.emblems(player) / max(self.needed, 1), 1)
        if self.may_battle_penguin(player):
            farthest = max(steps for steps in self.to_penguin if steps < math.inf)
            total += 0.5 + max(1 - self.to_penguin[self.positions[player]] / farthest, 0)
        return total + 5 * self.shares()[player] - 0.4 * self.turns / self.players
