"""How well agents play, with intervals. See `docs/evaluation.md`."""

from batman_env.evaluation.evaluating import evaluate
from batman_env.evaluation.results import Evaluation, Rating, Tournament
from batman_env.evaluation.statistics import Estimate
from batman_env.evaluation.tournaments import tournament

__all__ = ["Estimate", "Evaluation", "Rating", "Tournament", "evaluate", "tournament"]
