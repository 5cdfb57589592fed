"""Language models that score, generate and embed in batches."""

from recgym.llm.base import Chat, LanguageModel, Query
from recgym.llm.loading import DEFAULT_LLM, EMBEDDER, load_embedder, load_llm, title_vectors

__all__ = ["DEFAULT_LLM", "EMBEDDER", "Chat", "LanguageModel", "Query", "load_embedder", "load_llm", "title_vectors"]
