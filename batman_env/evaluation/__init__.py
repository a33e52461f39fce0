"""How well agents play, with intervals. See `docs/evaluation.md`."""

from batman_env.evaluation.evaluating import evaluate
from batman_env.evaluation.intervals import Estimate
from batman_env.evaluation.standings import Rating, Tournament
from batman_env.evaluation.summary import Evaluation
from batman_env.evaluation.tournaments import tournament

__all__ = ["Estimate", "Evaluation", "Rating", "Tournament", "evaluate", "tournament"]
