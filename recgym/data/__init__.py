"""Data sets: readers, downloads, and the split into public, private and test views."""

from recgym.data.catalog import Catalog
from recgym.data.dataset import Dataset
from recgym.data.interactions import History, Interactions
from recgym.data.sources import load_dataset

__all__ = ["Catalog", "Dataset", "History", "Interactions", "load_dataset"]
