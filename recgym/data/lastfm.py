"""The reader of HetRec 2011's Last.fm files."""

from pathlib import Path

import pandas as pd

from recgym.data.dataset import Dataset
from recgym.data.delimited import read_table
from recgym.utils import chance
from recgym.utils.checks import InputError

EVENTS = "user_taggedartists.dat"
_FEWEST = 4  # users of an artist, and then artists of a user: this gives the sizes that AFL reports


def read_lastfm(folder: Path) -> Dataset:
    """A user has an artist from the day that they first tagged them; plays carry no dates.

    Tags are not used as genres, since those of a held-out row would give it away.
    """
    events = read_table(folder / EVENTS, "\t", ["userID", "artistID", "tagID", "day", "month", "year"])
    artists = read_table(folder / "artists.dat", "\t", ["id", "name", "unused", "unused"], ["name"])
    events = events[events["artistID"].isin(artists["id"])]
    days = (events["year"] * 12 + events["month"]) * 31 + events["day"]
    log = pd.DataFrame({"user": events["userID"], "item": events["artistID"], "time": days})
    log = log.groupby(["user", "item"], as_index=False).min()
    for side in ("item", "user"):
        log = log[log.groupby(side)[side].transform("size") >= _FEWEST]
    if log.empty:
        raise InputError(f"{folder / EVENTS} has no user with {_FEWEST} artists that {_FEWEST} users tagged")
    # Most dates give only the month, and the file's order within one is by id, which a model could learn.
    log["time"] = log["time"] + chance.uniform("order within a day", log["user"], log["item"])
    artists = artists[artists["id"].isin(log["item"])].rename(columns={"id": "item", "name": "title"})
    return Dataset.from_frames(log, artists).called("artist")
