"""Memories held as text and vectors."""

from recgym.memory.store import Memory, Recollection, Record

__all__ = ["Memory", "Recollection", "Record"]
