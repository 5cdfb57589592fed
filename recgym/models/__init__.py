"""Scorers that learn from interactions. Recommenders and simulated users are both built from them."""

from recgym.models.base import Ranker, Scorer, top_items
from recgym.models.content import ContentMatch
from recgym.models.counting import ItemKNN, Popularity, RandomScores
from recgym.models.factors import MF, LightGCN
from recgym.models.multvae import MultVAE
from recgym.models.ratings import RatingModel
from recgym.models.sasrec import SASRec

__all__ = [
    "MF",
    "ContentMatch",
    "ItemKNN",
    "LightGCN",
    "MultVAE",
    "Popularity",
    "RandomScores",
    "Ranker",
    "RatingModel",
    "SASRec",
    "Scorer",
    "top_items",
]
