"""What `data=` may be: a `Dataset`, the name of a built-in data set, or a folder in a published layout."""

import os
from pathlib import Path

from recgym.data.dataset import Dataset
from recgym.data.demo import demo_frames
from recgym.data.download import Archive
from recgym.data.lastfm import EVENTS, read_lastfm
from recgym.data.movielens import read_1m, read_100k
from recgym.data.sequences import NAMES, read_sequences
from recgym.utils.checks import InputError

Source = Dataset | str | os.PathLike[str]

_GROUPLENS = "https://files.grouplens.org/datasets"
_LICENCE = "from GroupLens (Harper & Konstan, 2015), for research only and not to be redistributed; see its README"
ARCHIVES = {
    "ml-1m": Archive("ml-1m", f"{_GROUPLENS}/movielens/ml-1m.zip", "c4d9eecfca2ab87c1945afe126590906", _LICENCE),
    "ml-100k": Archive("ml-100k", f"{_GROUPLENS}/movielens/ml-100k.zip", "0e33842e24a9c977be4e0107933c0723", _LICENCE),
    "lastfm": Archive(
        "hetrec2011-lastfm-2k",
        f"{_GROUPLENS}/hetrec2011/hetrec2011-lastfm-2k.zip",
        "296d61afe4e8632b173fc2dd3be20ce2",
        "from Last.fm and HetRec 2011 (Cantador, Brusilovsky & Kuflik), for non-commercial use; see its readme",
    ),
}
_READERS = {"ratings.dat": read_1m, "u.data": read_100k, EVENTS: read_lastfm, NAMES: read_sequences}


def load_dataset(source: Source | None) -> Dataset:
    if isinstance(source, Dataset):
        return source
    if source is None:
        raise InputError("this environment needs data: give --data, or data= a recgym.Dataset or a folder")
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"data must be a recgym.Dataset or a folder; got {type(source).__name__}")
    if source == "demo":
        return Dataset.from_frames(*demo_frames()).called("film")
    folder = ARCHIVES[str(source)].folder() if source in ARCHIVES else Path(source).expanduser()
    if not folder.exists():
        raise InputError(f"{folder} does not exist; data is a folder or one of demo, {', '.join(ARCHIVES)}")
    if folder.name in _READERS:
        folder = folder.parent
    for marker, read in _READERS.items():
        if (folder / marker).is_file():
            return read(folder)
    raise InputError(
        f"{folder} is in no layout that recgym reads: it has no {' or '.join(_READERS)}. "
        "For other logs, pass recgym.Dataset.from_frames(...) as data"
    )
