"""A review as the replay page shows it: a verdict at each decision, and the graph's data."""

from typing import Any

from batman_env.render.cast import Cast
from batman_env.replay.advice import on_spaces
from batman_env.replay.scenes import Scene, may_hear_advice
from batman_env.review import CAVEAT, Decision, Review

SMALLEST_LOSS_TOLD = 0.0005  # Less would be told as 0.0%.


def with_verdict(scene: Scene, decision: Decision | None) -> Scene:
    """The position before a decision, with what that cost and the better space marked."""
    if decision is None or decision.loss < SMALLEST_LOSS_TOLD or not may_hear_advice(scene.view):
        return scene
    verdict = f"Player {decision.player}'s next decision: {decision.told}"
    better = on_spaces({decision.best: 1.0}, scene.view.rules.board.spaces)
    shading = scene.shading if scene.advice else better
    return scene._replace(advice=f"{scene.advice} {verdict}".strip(), shading=shading)


def graph_data(review: Review, cast: Cast) -> dict[str, Any]:
    """As `graph.js` takes it, with shares of a win in percent."""
    return {
        "chances": (100 * review.chances.astype(float)).round(1).tolist(),
        "players": [
            {
                "name": cast.full(seat),
                "luck": f"{player.luck:+.1%}",
                "loss": f"{player.loss:.1%}",
            }
            for seat, player in enumerate(review.players)
        ],
        "mistakes": [
            {
                "event": each.event,
                "player": each.player,
                "told": f"Turn {each.turn}, Player {each.player}: {each.kind} cost "
                f"{each.loss:.1%} of a win",
            }
            for each in review.mistakes
        ],
        "caveat": CAVEAT,
    }
