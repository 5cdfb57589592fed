"""What `data=` may be: a `Dataset`, the name of a built-in data set, or a MovieLens folder."""

import os
from pathlib import Path

from recgym.data.dataset import Dataset
from recgym.data.demo import demo_frames
from recgym.data.download import Archive
from recgym.data.movielens import read_1m, read_100k
from recgym.utils.checks import InputError

Source = Dataset | str | os.PathLike[str]

_GROUPLENS = "https://files.grouplens.org/datasets/movielens"
_LICENCE = "from GroupLens (Harper & Konstan, 2015), for research only and not to be redistributed; see its README"
ARCHIVES = {
    "ml-1m": Archive("ml-1m", f"{_GROUPLENS}/ml-1m.zip", "c4d9eecfca2ab87c1945afe126590906", _LICENCE),
    "ml-100k": Archive("ml-100k", f"{_GROUPLENS}/ml-100k.zip", "0e33842e24a9c977be4e0107933c0723", _LICENCE),
}
_READERS = {"ratings.dat": read_1m, "u.data": read_100k}


def load_dataset(source: Source | None) -> Dataset:
    if isinstance(source, Dataset):
        return source
    if source is None:
        raise InputError("this environment needs data: give --data, or data= a recgym.Dataset or a MovieLens folder")
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"data must be a recgym.Dataset or a MovieLens folder; got {type(source).__name__}")
    if source == "demo":
        return Dataset.from_frames(*demo_frames())
    folder = ARCHIVES[str(source)].folder() if source in ARCHIVES else Path(source).expanduser()
    if not folder.exists():
        raise InputError(f"{folder} does not exist; data is a MovieLens folder or one of demo, {', '.join(ARCHIVES)}")
    if folder.name in _READERS:
        folder = folder.parent
    for marker, read in _READERS.items():
        if (folder / marker).is_file():
            return read(folder)
    raise InputError(
        f"{folder} is not a MovieLens folder: it has no {' or '.join(_READERS)}. "
        "For other logs, pass recgym.Dataset.from_frames(...) as data"
    )
