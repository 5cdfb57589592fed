"""Calls to an OpenAI-compatible server. Its key is read from the environment, and appears in no message."""

import os
from typing import Any
from urllib.parse import urlsplit

import openai

from recgym.utils.checks import InputError, one_line

KEY, TIMEOUT = "RECGYM_API_KEY", "RECGYM_TIMEOUT"
_RETRIES, _SECONDS = 4, 120.0


class Connection:
    """`url` is the API's base, by default under `/v1`, with `#name` after it to pick one of several models."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            usable = parts.hostname and parts.port != 0 and "@" not in parts.netloc and not parts.query
        except ValueError:
            usable = False
        if not usable:
            raise InputError(f"a server's URL is like http://localhost:8000/v1, with no password or query; set {KEY}")
        self.url = f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/') or '/v1'}"
        self.root, self._key = self.url.removesuffix("/v1"), os.environ.get(KEY, "").strip()
        # Nothing that is set for OpenAI's own service goes to another server.
        withheld: dict[str, Any] = dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.Omit())
        self._client = openai.OpenAI(
            base_url=self.url,
            api_key=self._key or "none",
            timeout=_timeout(),
            max_retries=_RETRIES,
            default_headers=withheld,
        )
        self.model = self._chosen(parts.fragment)

    def call(self, path: str, **body: Any) -> dict[str, Any]:
        """POST a body, or else GET. The client tries again after a timeout, a lost connection, a 429 or a 5xx."""
        try:
            reply = (
                self._client.post(path, cast_to=object, body=body) if body else self._client.get(path, cast_to=object)
            )
        except openai.APIStatusError as error:
            said = f"{error.status_code} {error.response.text}"
            said = one_line(said.replace(self._key, "***") if self._key else said)[:300]
            remedy = f"; set {KEY} to its key" * (error.status_code in (401, 403))
            raise InputError(f"the server at {self.url} refused {path}: {said}{remedy}") from None
        except openai.APITimeoutError:
            late = f"{_RETRIES + 1} tries of {_timeout():g} s"
            raise InputError(f"the server at {self.url} gave no answer in {late}; {TIMEOUT} sets the seconds") from None
        except (openai.APIError, ValueError) as error:
            cause = type(error.__cause__ or error).__name__
            raise InputError(f"the server at {self.url} cannot be reached, or its reply is broken ({cause})") from None
        if not isinstance(reply, dict):
            raise InputError(f"the server at {self.url} answered {path} with no JSON object")
        return reply

    def _chosen(self, name: str) -> dict[str, Any]:
        listed = self.call("/models").get("data") or []
        models = {model["id"]: model for model in listed if isinstance(model, dict) and "id" in model}
        if name in models or (not name and len(models) == 1):
            return models[name or next(iter(models))]
        names = ", ".join(map(str, models))[:300] or "no model"
        raise InputError(f"the server at {self.url} offers {names}; pick one as in {self.url}#NAME")


def _timeout() -> float:
    given = os.environ.get(TIMEOUT, str(_SECONDS))
    if not given.replace(".", "", 1).isdecimal() or not float(given):
        raise InputError(f"{TIMEOUT} must be a number of seconds; got {given!r}")
    return float(given)
