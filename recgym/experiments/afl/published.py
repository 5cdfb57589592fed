"""The figures of AFL (arXiv 2410.20027), with gpt-4o-mini, which audits and studies show beside their own."""

from recgym.data import Dataset

# The paper's data sets, by their numbers of items.
_NAMES = {4606: "LastFM", 3581: "Steam", 1682: "MovieLens"}

# Hit rates of the base alone, the recommender agent alone, and the loop.
HITS = {
    "LastFM": {
        "sasrec": (0.2869, 0.3197, 0.3770),
        "gru4rec": (0.2787, 0.3114, 0.3770),
        "caser": (0.2705, 0.2705, 0.3443),
    },
    "Steam": {
        "sasrec": (0.3800, 0.3900, 0.4100),
        "gru4rec": (0.3750, 0.3850, 0.4100),
        "caser": (0.4200, 0.4150, 0.4500),
    },
    "MovieLens": {
        "sasrec": (0.4105, 0.4105, 0.4316),
        "gru4rec": (0.4526, 0.4526, 0.4632),
        "caser": (0.3789, 0.3895, 0.4000),
    },
}
# Hit rates of the loop without the base, without the reward model, and without either.
ABLATIONS = {
    "LastFM": (0.3525, 0.3689, 0.3443),
    "Steam": (0.3950, 0.4000, 0.3250),
    "MovieLens": (0.4000, 0.4211, 0.2105),
}
# F1 of the reward model, the user agent alone, and the loop, by the number of unknown items per liked one.
LIKING = {
    "LastFM": {1: (0.0988, 0.4865, 0.6297), 9: (0.0952, 0.2501, 0.3974)},
    "Steam": {1: (0.7277, 0.7422, 0.7494)},
    "MovieLens": {1: (0.4908, 0.5941, 0.6185)},
}


def name_of(dataset: Dataset) -> str:
    """Which of the paper's data sets this is; empty for any other."""
    return _NAMES.get(len(dataset.item_ids), "")


def caution(dataset: Dataset) -> list[str]:
    """The released splits have no times, and a data set with times is split here."""
    other = "The paper's figures are for its own split of this data, with other cases: compare gains, not levels."
    return [other] if name_of(dataset) and dataset.timed else []
