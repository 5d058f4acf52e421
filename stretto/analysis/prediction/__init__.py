"""Static branch prediction, after Hank, Mahlke, Bringmann, Gyllenhaal and Hwu (MICRO 1993)."""

from stretto.analysis.prediction.predictor import Prediction, predict_branches
from stretto.analysis.prediction.rules import DEFAULT_RULES, PAPER_RULES, Rule, Vote
from stretto.analysis.prediction.site import Site

__all__ = ["DEFAULT_RULES", "PAPER_RULES", "Prediction", "Rule", "Site", "Vote", "predict_branches"]
