"""What `data=` may be: a `Dataset`, the name of a built-in data set, a path, or a path with options for reading it."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from recgym.data.atomic import INTERACTIONS, read_atomic
from recgym.data.columns import Options, checked_options
from recgym.data.dataset import Dataset
from recgym.data.demo import demo_frames
from recgym.data.download import Archive, Download, LooseFiles
from recgym.data.files import files_like, plain_name, unpacked, visible
from recgym.data.formats import is_table
from recgym.data.lastfm import EVENTS, read_lastfm
from recgym.data.logs import read_log
from recgym.data.movielens import read_1m, read_100k
from recgym.data.platform.reader import is_platform, read_platform
from recgym.data.sequences import NAMES, read_sequences
from recgym.data.steam import REVIEWS, read_steam
from recgym.utils.checks import InputError

Source = Dataset | str | os.PathLike[str] | Mapping[str, Any]

_GROUPLENS = "https://files.grouplens.org/datasets"
_LICENCE = "from GroupLens (Harper & Konstan, 2015), for research only and not to be redistributed; see its README"
_AGENTCF = "https://raw.githubusercontent.com/leoleojie/AgentCF-WWW/6c98f0cfd9e8380adef4ddab4abf6ddf382ab9b5"
_CDS = "CDs-100-user-dense"
DOWNLOADS: dict[str, Download] = {
    "ml-1m": Archive("ml-1m", f"{_GROUPLENS}/movielens/ml-1m.zip", "c4d9eecfca2ab87c1945afe126590906", _LICENCE),
    "ml-100k": Archive("ml-100k", f"{_GROUPLENS}/movielens/ml-100k.zip", "0e33842e24a9c977be4e0107933c0723", _LICENCE),
    "lastfm": Archive(
        "hetrec2011-lastfm-2k",
        f"{_GROUPLENS}/hetrec2011/hetrec2011-lastfm-2k.zip",
        "296d61afe4e8632b173fc2dd3be20ce2",
        "from Last.fm and HetRec 2011 (Cantador, Brusilovsky & Kuflik), for non-commercial use; see its readme",
    ),
    "cds": LooseFiles(
        f"agentcf/{_CDS}",
        f"{_AGENTCF}/agentcf/dataset/{_CDS}",
        {
            f"{_CDS}.random": "915c50a2bac47e0bf0889ad954da60681898064d9f0fcdfec54c5675d0a0e589",
            f"{_CDS}.test.inter": "faab50f02d3fdea909515d82678d6c937223e06785f7234c90110fe343dd7c0d",
            f"{_CDS}.train.inter": "e8726974b05014c366e61dd26c9e4f66e18135bc1331b8847c5deb657c1d8c6f",
            f"{_CDS}.valid.inter": "b8d491e14e9e1a32bb8096a3cb7f9ed8b73be71a1fdadaa6446d6fc4bceae243",
            "CDs.item": "9f404cc305b4aa63b43be0654ceda404ce1a612846fb7c410ecc32802f8635dc",
        },
        "the AgentCF authors' sample of the McAuley Lab's Amazon reviews; no licence is stated",
    ),
}
_READERS: dict[str, Callable[[Path, Options], Dataset]] = {  # by a file that marks the layout
    "ratings.dat": read_1m,
    "u.data": read_100k,
    EVENTS: read_lastfm,
    NAMES: read_sequences,
    INTERACTIONS: read_atomic,
    **dict.fromkeys(REVIEWS, read_steam),
}


def load_dataset(source: Source | None, **options: Any) -> Dataset:
    """Read a built-in data set by its name, or a file, a folder or a zip file. docs/own-data.md has the options."""
    if isinstance(source, Mapping):
        options = dict(source) | options
        return load_dataset(options.pop("path", None), **options)
    if source is None:
        raise InputError("this needs data: give --data, or data= a file, a folder or a recgym.Dataset")
    if not isinstance(source, str | os.PathLike | Dataset):
        remedy = "; make one with recgym.Dataset.from_frames" * isinstance(source, pd.DataFrame)
        raise InputError(f"data must be a file, a folder or a recgym.Dataset; got {type(source).__name__}{remedy}")
    if isinstance(source, Dataset):
        if options:
            raise InputError("a recgym.Dataset is read already; give the options to Dataset.from_frames")
        return source
    item_file = options.pop("items", None)
    if item_file is not None and not Path(str(item_file)).expanduser().exists():
        raise InputError(f"the option items must be a table's file; there is no {item_file!r}")
    checked_options(options)
    if source == "demo":
        return Dataset.from_frames(*demo_frames(), **{"noun": "film", **options})
    path = DOWNLOADS[str(source)].folder() if source in DOWNLOADS else Path(source).expanduser()
    if not str(source) or not path.exists():
        raise InputError(f"{source} does not exist; data is a file, a folder or one of demo, {', '.join(DOWNLOADS)}")
    try:
        if path.suffix.lower() != ".zip" or path.is_dir():
            return _read(path, {"noun": "album"} | options if source == "cds" else options, item_file)
        with unpacked(path) as folder:
            if (dataset := _read(folder, options, item_file)).folder:
                raise InputError(f"unpack {path} first: the challenge's files are read again while agents query them")
            return dataset
    except PermissionError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}") from error


def _read(path: Path, options: Options, item_file: str | None) -> Dataset:
    """A file that marks a published layout stands for its folder."""
    if item_file is not None:
        return read_log(path, options, item_file)
    folder = path if path.is_dir() else path.parent
    for marker, read in _READERS.items():
        if (found := files_like(folder, marker)) and (path.is_dir() or path in found):
            return read(folder, options)
    if is_platform(folder) and (path.is_dir() or plain_name(path) == "review.json"):
        return read_platform(folder, options)
    entries = visible(path) if path.is_dir() else []
    inner = [entry for entry in entries if entry.is_dir()]
    if len(inner) == 1 and not any(is_table(entry) and entry.suffix != ".txt" for entry in entries):
        return _read(inner[0], options, None)
    return read_log(path, options)
