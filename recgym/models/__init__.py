"""Scorers that learn from interactions. Recommenders and simulated users are both built from them."""

from recgym.models.base import Ranker, Scorer, top_items
from recgym.models.bm25 import BM25
from recgym.models.content import ContentBased, ContentMatch
from recgym.models.counting import ItemKNN, Nearby, Popularity, RandomScores, TopRated
from recgym.models.factors import MF, LightGCN
from recgym.models.multvae import MultVAE
from recgym.models.ncf import GMF, MLP, NCF
from recgym.models.ratings import RatingModel
from recgym.models.sequential import Caser, GRU4Rec, SASRec
from recgym.models.spectral import LowRank

__all__ = [
    "BM25",
    "GMF",
    "MF",
    "MLP",
    "NCF",
    "Caser",
    "ContentBased",
    "ContentMatch",
    "GRU4Rec",
    "ItemKNN",
    "LightGCN",
    "LowRank",
    "MultVAE",
    "Nearby",
    "Popularity",
    "RandomScores",
    "Ranker",
    "RatingModel",
    "SASRec",
    "Scorer",
    "TopRated",
    "top_items",
]
