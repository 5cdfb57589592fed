"""What `data=` may be: a `Dataset`, the name of a built-in data set, or a folder in a published layout."""

import os
from pathlib import Path

from recgym.data.amazon import REVIEWS, read_amazon
from recgym.data.atomic import INTERACTIONS, read_atomic
from recgym.data.dataset import Dataset
from recgym.data.delimited import files_like
from recgym.data.demo import demo_frames
from recgym.data.download import Archive, Download, LooseFiles
from recgym.data.lastfm import EVENTS, read_lastfm
from recgym.data.movielens import read_1m, read_100k
from recgym.data.platform.reader import MARKER, read_platform
from recgym.data.sequences import NAMES, read_sequences
from recgym.utils.checks import InputError

Source = Dataset | str | os.PathLike[str]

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
_READERS = {"ratings.dat": read_1m, "u.data": read_100k, EVENTS: read_lastfm, NAMES: read_sequences}
_READERS |= {INTERACTIONS: read_atomic, MARKER: read_platform, REVIEWS: read_amazon}


def load_dataset(source: Source | None) -> Dataset:
    if isinstance(source, Dataset):
        return source
    if source is None:
        raise InputError("this environment needs data: give --data, or data= a recgym.Dataset or a folder")
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"data must be a recgym.Dataset or a folder; got {type(source).__name__}")
    if source == "demo":
        return Dataset.from_frames(*demo_frames()).called("film")
    folder = DOWNLOADS[str(source)].folder() if source in DOWNLOADS else Path(source).expanduser()
    if not folder.exists():
        raise InputError(f"{folder} does not exist; data is a folder or one of demo, {', '.join(DOWNLOADS)}")
    if folder.is_file():
        folder = folder.parent
    for marker, read in _READERS.items():
        if files_like(folder, marker):
            return read(folder).called("album") if source == "cds" else read(folder)
    raise InputError(
        f"{folder} is in no layout that recgym reads: it has no {' or '.join(_READERS)}. "
        "For other logs, pass recgym.Dataset.from_frames(...) as data"
    )
