"""A new environment with a new user model: a weekly newsletter about one genre, which readers open or cancel.

recgym evaluate newsletter:Newsletter-v0 -p newsletter:Favourite -p newsletter:Rotating     in this folder
"""

import numpy as np
from gymnasium import spaces
from scipy.special import softmax

import recgym
from recgym.envs.core import Steps, as_numbers
from recgym.llm import DEFAULT_LLM, Query, load_llm
from recgym.utils import chance

WEEKS = 8


class Reader:
    """Opens an issue as far as the reader's own titles make the language model expect its genre."""

    def __init__(self, dataset, llm):
        self.dataset, self.llm, self.fingerprint = dataset, llm, llm.fingerprint

    def interest(self, users, genres):
        titles, names = self.dataset.titles, self.dataset.catalog.genre_names
        lists = [", ".join(titles[item] for item in self.dataset.known.history(user).items[-5:]) for user in users]
        prompts = [f"{own}: all of these are in the genre of" for own in [*lists, "Some films"]]
        scores = self.llm.score([Query(prompt, "", f" {name.lower()}") for prompt in prompts for name in names])
        *own, anyone = scores.reshape(len(prompts), -1)
        shares = softmax(2 * (own - anyone), axis=1)
        return np.sqrt(shares[np.arange(len(users)), genres])


class Newsletter(recgym.Core):
    """Every method acts on some lanes at once, each of which runs an episode."""

    def __init__(self, lanes, *, data="demo", llm=DEFAULT_LLM):
        super().__init__(lanes)
        self.dataset = recgym.load_dataset(data)
        self.users, self.user_model = self.dataset.users("training"), Reader(self.dataset, load_llm(llm))
        genres = len(self.dataset.catalog.genre_names)
        self.action_space = spaces.Discrete(genres)
        self.observation_space = spaces.Dict(genres=spaces.Box(0, 1, (genres,)), week=spaces.Box(0, WEEKS, (1,)))
        self.readers, self.weeks = np.zeros((2, lanes), int)

    def observe(self, lanes):
        public = self.dataset.public
        shares = [public.catalog.genre_shares(public.history(user).items) for user in self.readers[lanes]]
        return {"genres": np.array(shares, np.float32), "week": self.weeks[lanes, None].astype(np.float32)}

    def _start(self, lanes, seeds, episodes, options):
        self.readers[lanes], self.weeks[lanes] = self._arriving(seeds, episodes, options), 0
        return {"user": self.dataset.user_ids[self.readers[lanes]]}

    def _advance(self, lanes, actions, words):
        genres = as_numbers(actions, lanes.shape, 0, self.action_space.n - 1, whole=True, what="a genre's index")
        self.weeks[lanes] += 1
        keys = *self._keys(lanes), self.readers[lanes], self.weeks[lanes]
        opened = chance.uniform(*keys, "open") < self.user_model.interest(self.readers[lanes], genres)
        cancelled = ~opened & (chance.uniform(*keys, "cancel") < 0.2)
        return Steps(opened.astype(float), cancelled | (self.weeks[lanes] == WEEKS), {"opened": opened}, {})


recgym.register("Newsletter-v0", Newsletter)


class Favourite:
    def act(self, observations, words):
        return observations["genres"].argmax(axis=1)


class Rotating:
    def act(self, observations, words):
        return observations["week"][:, 0]


def main(**settings):
    return recgym.evaluate("Newsletter-v0", [Favourite, Rotating], **settings)


if __name__ == "__main__":
    print(main())
