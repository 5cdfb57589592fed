"""A society as JSON. Memories are stored as their phrases."""

import json
from collections.abc import Callable
from typing import Any

from recgym.memory.society.agents import ItemAgent, Pair, UserAgent, Votes
from recgym.memory.society.wording import MAX_PHRASES, Description, Phrases, Profile, phrase
from recgym.utils.checks import InputError, one_line

FORMAT = 1
_DAMAGE = (ValueError, KeyError, TypeError, AttributeError)


def encode(
    noun: str,
    users: list[UserAgent],
    items: list[ItemAgent],
    user_ids: list[Any],
    item_ids: list[Any],
    pairs: list[Pair],
    simulated: int,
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
    head = json.dumps({"society_format": FORMAT, "noun": noun, "simulated": simulated, "pairs": pairs}).removesuffix(
        "}"
    )
    lines = {
        side: ",\n".join(json.dumps(agent, ensure_ascii=False, default=str) for agent in agents[side])
        for side in agents
    }
    return (head + "".join(f',\n"{side}": [\n{lines[side]}\n]' for side in lines) + "}\n").encode()


def decode(content: bytes, source: str) -> dict[str, Any]:
    """The arguments of `encode`."""
    try:
        stored = json.loads(content)
        if (found := stored["society_format"]) != FORMAT:
            raise InputError(f"{source} is in society format {found}, and this recgym reads {FORMAT}; upgrade recgym")
        users, items, pairs = _agents(stored, "users", _user), _agents(stored, "items", _item), stored["pairs"]
        for user, taken, other in pairs:
            if user not in range(len(users)) or taken not in range(len(items)) or other not in range(len(items)):
                raise ValueError(f"the pair {[user, taken, other]} names no agents")
        return {
            "noun": one_line(stored["noun"]),
            "users": users,
            "items": items,
            "user_ids": [user["id"] for user in stored["users"]],
            "item_ids": [item["id"] for item in stored["items"]],
            "pairs": [Pair(*map(int, pair)) for pair in pairs],
            "simulated": int(stored["simulated"]),
        }
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{source} is no society, or a damaged one ({type(error).__name__}: {error})") from error


def _agents(stored: dict[str, Any], side: str, read: Callable[[dict[str, Any]], Any]) -> list[Any]:
    agents = []
    for agent in stored[side]:
        try:
            agents.append(read(agent))
        except _DAMAGE as error:
            cause = f"lacks the key {error}" if isinstance(error, KeyError) else f"is malformed: {error}"
            raise ValueError(f"{agent['id']!r} among the {side} {cause}") from error
    return agents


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
    if not isinstance(stored, list) or len(stored) > MAX_PHRASES or not all(isinstance(t, str) for t in stored):
        raise TypeError(f"expected a list of at most {MAX_PHRASES} phrases, found {str(stored)[:80]!r}")
    return tuple(phrase(one_line(text)) for text in stored)


def _votes(stored: dict[str, Any]) -> Votes:
    return {text: float(count) for text, count in stored.items()}
