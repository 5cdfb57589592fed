"""Published data sets, fetched on first use."""

import os
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import pooch
from filelock import FileLock

from recgym.utils.checks import InputError
from recgym.utils.progress import say


@dataclass(frozen=True)
class Archive:
    """A zip file that holds one folder, called `name`."""

    name: str
    url: str
    md5: str
    licence: str

    def folder(self) -> Path:
        """The data set's folder under `RECGYM_DATA`. One that is already there is used as it is."""
        home = Path(os.environ.get("RECGYM_DATA") or platformdirs.user_data_dir("recgym")).expanduser()
        folder = home / self.name
        if folder.is_dir():
            return folder
        try:
            home.mkdir(parents=True, exist_ok=True)
            with FileLock(home / f"{self.name}.lock"):
                if not folder.is_dir():
                    self._unpack(self._zip_file(home), folder)
        except OSError as error:
            raise InputError(
                f"could not get {self.name} ({type(error).__name__}). Download {self.url} yourself and save it as "
                f"{home / self.name}.zip, or set RECGYM_DATA to a folder that holds the unpacked {self.name} folder."
            ) from error
        return folder

    def _zip_file(self, home: Path) -> Path:
        path = home / f"{self.name}.zip"
        say(f"{self.name}: {self.licence}")
        if path.exists():
            if pooch.file_hash(str(path), "md5") != self.md5:
                raise InputError(f"{path} does not match the checksum of {self.url}; replace or remove it")
            return path
        try:
            return Path(pooch.retrieve(self.url, f"md5:{self.md5}", path.name, home))
        except ValueError as error:
            raise InputError(f"the download of {self.url} does not match its checksum, and was discarded") from error

    def _unpack(self, path: Path, folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft, zipfile.ZipFile(path) as archive:
            archive.extractall(draft)
            (Path(draft) / self.name).rename(folder)
