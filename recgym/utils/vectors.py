"""Vector arithmetic, without the large temporary arrays of plain numpy."""

import faiss
import numpy as np


def standardised(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=-1, keepdims=True)
    return centred / (np.sqrt(np.vecdot(centred, centred) / values.shape[-1])[..., None] + 1e-6)


def inner_products(queries: np.ndarray, table: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Each query's inner product with the rows of `table` in its row of `indices`; -inf for the index -1."""
    queries, table = (np.ascontiguousarray(vectors, np.float32) for vectors in (queries, table))
    indices = np.ascontiguousarray(indices, np.int64)
    if queries.shape != (len(indices), table.shape[1]) or indices.max() >= len(table):
        raise IndexError("the queries, the table and the indices do not fit together")  # faiss would not check
    products = np.full(indices.shape, -np.inf, np.float32)
    pointers = map(faiss.swig_ptr, (products, queries, table, indices))
    faiss.fvec_inner_products_by_idx(*pointers, table.shape[1], *indices.shape)  # type: ignore[attr-defined]
    return products
