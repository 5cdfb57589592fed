"""The reader of HetRec 2011's Last.fm files."""

from pathlib import Path

import pandas as pd

from recgym.data.columns import Options
from recgym.data.dataset import Dataset
from recgym.data.delimited import read_table
from recgym.data.files import file_in
from recgym.utils import chance
from recgym.utils.checks import InputError

EVENTS = "user_taggedartists.dat"
_FEWEST = 4  # users of an artist, and then artists of a user: this gives the sizes that AFL reports


def read_lastfm(folder: Path, options: Options) -> Dataset:
    """A user has an artist from the day that they first tagged them; plays carry no dates.

    Tags are not used as genres, since those of a held-out row would give it away.
    """
    events = read_table(file_in(folder, EVENTS), "\t", ["userID", "artistID", "tagID", "day", "month", "year"])
    artists = read_table(file_in(folder, "artists.dat"), "\t", ["id", "name", "unused", "unused"], ["name"])
    listed = len(events)
    events = events[events["artistID"].isin(artists["id"])]
    days = (events["year"] * 12 + events["month"]) * 31 + events["day"]
    log = pd.DataFrame({"user": events["userID"], "item": events["artistID"], "time": days})
    log = log.groupby(["user", "item"], as_index=False).min()
    pairs = len(log)
    for side in ("item", "user"):
        log = log[log.groupby(side)[side].transform("size") >= _FEWEST]
    if log.empty:
        raise InputError(f"{folder / EVENTS} has no user with {_FEWEST} artists that {_FEWEST} users tagged")
    # Most dates give only the month, and the file's order within one is by id, which a model could learn.
    log["time"] = log["time"] + chance.uniform("order within a day", log["user"], log["item"])
    artists = artists[artists["id"].isin(log["item"])].rename(columns={"id": "item", "name": "title"})
    log.attrs = events.attrs
    dataset = Dataset.from_frames(log.rename_axis("row"), artists, **{"noun": "artist", **options})
    dataset.reading.drop(listed - len(events), "the artist is not in artists.dat")
    dataset.reading.drop(len(events) - pairs, "a further tag of the same artist by the same user")
    dataset.reading.drop(pairs - len(log), f"an artist with fewer than {_FEWEST} users, or a user with so few artists")
    return dataset
