"""Published data sets, fetched on first use."""

import os
import tempfile
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import pooch
from filelock import FileLock

from recgym.utils.checks import InputError
from recgym.utils.progress import say


@dataclass(frozen=True)
class Download(ABC):
    name: str  # of its folder
    url: str

    def folder(self) -> Path:
        """The data set's folder under `RECGYM_DATA`. One that is already there is used as it is."""
        home = Path(os.environ.get("RECGYM_DATA") or platformdirs.user_data_dir("recgym")).expanduser()
        folder = home / self.name
        if folder.is_dir():
            return folder
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(home / f"{self.name}.lock"), tempfile.TemporaryDirectory(dir=home) as draft:
                if not folder.is_dir():
                    self._fetch(home, Path(draft))
                    (Path(draft) / self.name).rename(folder)
        except OSError as error:
            raise InputError(f"could not get {self.name} ({type(error).__name__}). {self._by_hand(home)}") from error
        return folder

    @abstractmethod
    def _fetch(self, home: Path, draft: Path) -> None:
        """Make the folder within `draft`."""

    @abstractmethod
    def _by_hand(self, home: Path) -> str: ...


@dataclass(frozen=True)
class Archive(Download):
    """A zip file that holds one folder, called `name`."""

    md5: str
    licence: str

    def _fetch(self, home: Path, draft: Path) -> None:
        path = home / f"{self.name}.zip"
        say(f"{self.name}: {self.licence}")
        if not path.exists():
            _retrieve(self.url, f"md5:{self.md5}", path)
        elif pooch.file_hash(str(path), "md5") != self.md5:
            raise InputError(f"{path} does not match the checksum of {self.url}; replace or remove it")
        with zipfile.ZipFile(path) as archive:
            archive.extractall(draft)

    def _by_hand(self, home: Path) -> str:
        return (
            f"Download {self.url} yourself and save it as {home / self.name}.zip, "
            f"or set RECGYM_DATA to a folder that holds the unpacked {self.name} folder."
        )


@dataclass(frozen=True)
class LooseFiles(Download):
    sha256: Mapping[str, str]  # by the name of each file under `url`
    licence: str

    def _fetch(self, home: Path, draft: Path) -> None:
        say(f"{self.name}: {self.licence}")
        for name, checksum in self.sha256.items():
            _retrieve(f"{self.url}/{name}", f"sha256:{checksum}", draft / self.name / name)

    def _by_hand(self, home: Path) -> str:
        return f"Download {', '.join(self.sha256)} from under {self.url} yourself, into {home / self.name}."


def _retrieve(url: str, checksum: str, path: Path) -> None:
    try:
        pooch.retrieve(url, checksum, path.name, path.parent)
    except ValueError as error:
        raise InputError(f"the download of {url} does not match its checksum, and was discarded") from error
