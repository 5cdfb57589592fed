"""What columns are usually called, and the options that say how to read a log."""

import codecs
import re
from collections.abc import Iterable, Mapping
from typing import Any

from recgym.utils.checks import InputError, one_of

MAX_ROWS, MAX_USERS, MAX_ITEMS = 50_000_000, 5_000_000, 1_000_000
Options = Mapping[str, Any]

_KINDS = "movie film book product game track song album artist business video anime recipe joke"
# The word for an item that each name of its column implies.
_NOUNS = {"parentasin": "product", "asin": "product", "sku": "product", "isbn": "book", "appid": "game"}
_NOUNS |= {f"{word}{ending}": {"movie": "film"}.get(word, word) for ending in ("id", "") for word in _KINDS.split()}
# In order of preference, without case, spaces or punctuation.
_USER = "userid user uid reviewerid customerid customer visitorid memberid clientid personid steamid username"
_ITEM = f"itemid item iid articleid stockcode {' '.join(_NOUNS)}"
_TITLE = "title itemtitle movietitle booktitle producttitle itemname productname prodname appname moviename gamename"
_FACTS = {
    "year": "year releaseyear yearofpublication publicationyear originalpublicationyear releasedate",
    "genres": "genres genre categories category class maincategory",
}
_NAMES = {
    "interactions": {
        "user": _USER,
        "item": f"{_ITEM} {_TITLE}",
        "rating": "rating ratings overall stars starrating userrating bookrating score recommend recommended "
        "isrecommended votedup liked bewertung",
        "time": "timestamp unixreviewtime ts unixtime datetime eventtime createdat ratedat timestampcreated date "
        "reviewdate ratingdate orderdate purchasedate eventdate invoicedate transactiondate dateadded datum "
        "reviewtime time",
        "time of day": "time",
        "click": "click clicked isclick",
        "review": "review reviewtext reviewbody text comment",
    },
    "items": {"item": f"{_ITEM} id {_TITLE}", "title": f"{_TITLE} name", **_FACTS},
    "users": {"user": f"{_USER} id", "gender": "gender sex", "age": "age", "occupation": "occupation job"},
    "sequences": {"before": "itemidlist"},
    "items in a log": {"title": _TITLE, **_FACTS, "year": _FACTS["year"].removeprefix("year")},
}
COLUMN_OPTIONS = ("user", "item", "rating", "time", "review", "title", "year", "genres")
OPTIONS = (*COLUMN_OPTIONS, "scale", "unrated", "dates", "noun", "encoding")


def checked_options(options: Options) -> Options:
    for name, value in options.items():
        one_of("an option for reading data", name, OPTIONS)
        if name in COLUMN_OPTIONS and not isinstance(value, str | int | None):
            raise InputError(f"the option {name} must be a column's name or number, or none; got {value!r}")
    try:
        "".encode(codecs.lookup(encoding_of(options)).name)
    except LookupError as error:
        raise InputError(f"the option encoding must be like cp1252 or utf-16; got {options['encoding']!r}") from error
    return options


def encoding_of(options: Options) -> str:
    return str(options.get("encoding", "utf-8-sig"))


def simple(name: object) -> str:
    """`Movie_ID` and RecBole's `movie_id:token` are both `movieid`."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", str(name).strip().lower())


def candidates(table: str, names: Iterable[object], options: Options) -> dict[str, list[int]]:
    """For each use in this kind of table, the places of the columns that may serve it, the likeliest first."""
    found, places = list(map(simple, names)), {}
    given = {simple(options[role]): role for role in COLUMN_OPTIONS if options.get(role) is not None}
    for role, usual in _NAMES[table].items():
        wanted = [name for name in usual.split() if role == "item" or given.get(name, role) == role]
        if role in options:
            is_key = table != "interactions" and role in ("user", "item")  # which its own table may call otherwise
            wanted = [simple(options[role]), *wanted * is_key] if options[role] is not None else []
        places[role] = [found.index(name) for name in wanted if name in found]
    if "time of day" in places and places["time"][:1] in ([], places["time of day"]):
        del places["time of day"]
    return {role: own for role, own in places.items() if own}


def recognise(table: str, names: Iterable[object], options: Options) -> dict[str, int]:
    return {role: places[0] for role, places in candidates(table, names, options).items()}


def within(source: object, count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InputError(f"{source} is over the limit of {limit:,} {things}; give a part of it")


def noun_of(item_column: object) -> str:
    return _NOUNS.get(re.sub("(title|name)$", "", simple(item_column)), "item")
