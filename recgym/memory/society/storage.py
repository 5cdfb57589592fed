"""A society as JSON. Memories are stored as their phrases, which can be read and edited."""

import json
from collections.abc import Sequence
from typing import Any

from recgym.memory.society.agents import ItemAgent, UserAgent, Votes
from recgym.memory.society.wording import MAX_PHRASES, Description, Phrases, Profile, phrase
from recgym.utils.checks import InputError, one_line

FORMAT = 1


def encode(
    noun: str,
    users: list[UserAgent],
    items: list[ItemAgent],
    user_ids: list[Any],
    item_ids: list[Any],
    pairs: Sequence[tuple[int, int, int]],
) -> bytes:
    """An agent to a line."""
    agents = {
        "users": [
            {"id": name, "memory": memory._asdict(), "earlier": [past._asdict() for past in earlier], "notes": notes}
            for name, (memory, earlier, notes) in zip(user_ids, users, strict=True)
        ],
        "items": [
            {"id": name, "memory": memory._asdict(), "notes": notes}
            for name, (memory, notes) in zip(item_ids, items, strict=True)
        ],
    }
    head = json.dumps({"society_format": FORMAT, "noun": noun, "pairs": pairs}).removesuffix("}")
    lines = {side: ",\n".join(json.dumps(agent, ensure_ascii=False) for agent in agents[side]) for side in agents}
    return (head + "".join(f',\n"{side}": [\n{lines[side]}\n]' for side in lines) + "}\n").encode()


def decode(content: bytes, source: str) -> tuple[str, list[UserAgent], list[ItemAgent], list, list, list]:
    try:
        stored = json.loads(content)
        if (found := stored["society_format"]) != FORMAT:
            raise InputError(f"{source} is in society format {found}, and this recgym reads {FORMAT}; upgrade recgym")
        users, items, pairs = list(map(_user, stored["users"])), list(map(_item, stored["items"])), stored["pairs"]
        for user, taken, other in pairs:
            if user not in range(len(users)) or taken not in range(len(items)) or other not in range(len(items)):
                raise ValueError(f"the pair {[user, taken, other]} names no agents")
        user_ids, item_ids = ([agent["id"] for agent in stored[side]] for side in ("users", "items"))
        return one_line(stored["noun"]), users, items, user_ids, item_ids, pairs
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{source} is no society, or a damaged one ({type(error).__name__}: {error})") from error


def _user(stored: dict[str, Any]) -> UserAgent:
    likes, dislikes, leads = map(_votes, stored["notes"])
    return UserAgent(_profile(stored["memory"]), tuple(map(_profile, stored["earlier"])), (likes, dislikes, leads))


def _item(stored: dict[str, Any]) -> ItemAgent:
    memory = stored["memory"]
    (title,), traits, fans = map(_phrases, ([memory["title"]], memory["traits"], memory["fans"]))
    return ItemAgent(Description(title, traits, fans), _votes(stored["notes"]))


def _profile(stored: dict[str, Any]) -> Profile:
    return Profile(*(_phrases(stored[name]) for name in Profile._fields))


def _phrases(stored: Any) -> Phrases:
    if not isinstance(stored, list) or len(stored) > MAX_PHRASES:
        raise TypeError(f"expected a list of at most {MAX_PHRASES} phrases, found {str(stored)[:80]!r}")
    return tuple(map(phrase, stored))


def _votes(stored: dict[str, Any]) -> Votes:
    return {text: float(count) for text, count in stored.items()}
