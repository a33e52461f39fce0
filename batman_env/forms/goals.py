"""The easy actions: one for each circle, then The Penguin, YES and NO.

A goal is played as the legal move that ends nearest to it. Nothing here reads a back, but for the
player's own right to announce.
"""

from batman_env.engine.actions import ILLEGAL, is_legal, may_say_no, may_say_yes
from batman_env.engine.moves import NO_SPACE, can_reach, next_move
from batman_env.engine.runtime.compiling import compiled, compiled_apart
from batman_env.engine.state import CHIPS, NO_CHIP, Array, Phase, State
from batman_env.engine.tables import NO_WAY, Tables, distance
from batman_env.engine.turns import chip_on, may_battle_penguin

PENGUIN, YES, NO = 0, 1, 2  # after the circles


@compiled
def may_head_for_chip(game: State, rules: Tables, chip: int) -> bool:
    """It is still on the board, and some way leads there."""
    steps = distance(rules, game.position[game.player], game.chip_space[chip])
    return ((game.taken >> chip) & 1 == 0) & (steps != NO_WAY)


@compiled
def may_head_for_penguin(game: State, rules: Tables) -> bool:
    """Once he may be battled; or when no chip is left to head for, so that some goal is legal."""
    if may_battle_penguin(game, game.player):
        return True
    for chip in range(CHIPS):  # noqa: SIM110 - compiled code has no `all`
        if may_head_for_chip(game, rules, chip):
            return False
    return True


@compiled_apart
def write_goal_mask(game: State, rules: Tables, seat: int, mask: Array) -> None:
    for goal in range(len(mask)):
        mask[goal] = 0
    if seat != game.player:
        return
    if game.phase == Phase.MOVE:
        for chip in range(CHIPS):
            mask[rules.circle_at[game.chip_space[chip]]] = may_head_for_chip(game, rules, chip)
        mask[rules.circles + PENGUIN] = may_head_for_penguin(game, rules)
    mask[rules.circles + YES] = may_say_yes(game, rules)
    mask[rules.circles + NO] = may_say_no(game)


@compiled_apart
def move_for_goal(game: State, rules: Tables, goal: int) -> int:
    """The game's action, or ILLEGAL. Safe for any integer."""
    if goal == rules.circles + YES or goal == rules.circles + NO:
        answer = rules.yes if goal == rules.circles + YES else rules.no
        return answer if is_legal(game, rules, answer) else ILLEGAL
    if game.phase != Phase.MOVE or not 0 <= goal <= rules.circles + PENGUIN:
        return ILLEGAL
    if goal == rules.circles + PENGUIN:
        return head_for(game, rules, NO_SPACE) if may_head_for_penguin(game, rules) else ILLEGAL
    circle = rules.circle_space[goal]
    chip = chip_on(game, rules, circle)
    if chip == NO_CHIP or not may_head_for_chip(game, rules, chip):
        return ILLEGAL
    return circle if can_reach(game, circle) else head_for(game, rules, circle)


@compiled
def head_for(game: State, rules: Tables, target: int) -> int:
    """The legal space nearest to `target`, or for NO_SPACE to a Battle Space.

    Of two that are as near, one without a chip comes first, and then the lower number.
    """
    best, best_rank = NO_SPACE, 2 * NO_WAY + 2
    space = next_move(game, rules, NO_SPACE)
    while space != NO_SPACE:
        steps = (
            rules.penguin_distance[space] if target == NO_SPACE else distance(rules, space, target)
        )
        rank = 2 * steps + (chip_on(game, rules, space) != NO_CHIP)
        if rank < best_rank:
            best, best_rank = space, rank
        space = next_move(game, rules, space)
    return best
