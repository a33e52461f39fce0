"""A game's luck and mistakes, as the value function sees them. See `docs/reviews.md`."""

from batman_env.review.decisions import Decision
from batman_env.review.reviewing import CAVEAT, PlayerTotals, Review, review

__all__ = ["CAVEAT", "Decision", "PlayerTotals", "Review", "review"]
