"""Evaluate your own recommender: here ALS from the `implicit` library (pip install implicit)."""

import numpy as np
from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import recgym


class ALS:
    def fit(self, public):
        with threadpool_limits(1, "blas"):  # as implicit asks
            self.model = AlternatingLeastSquares(factors=8, regularization=5, use_gpu=False, random_state=0)
            self.model.fit(csr_matrix(public.matrix()), show_progress=False)

    def score(self, histories, candidates):
        users = self.model.user_factors[[history.user for history in histories]]
        return np.take_along_axis(users @ self.model.item_factors.T, candidates, axis=1)


def main(env_id="Agent4Rec-Demo-v0", **settings):
    return recgym.evaluate(env_id, [ALS, "pop"], **settings)


if __name__ == "__main__":
    print(main())
