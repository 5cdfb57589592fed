"""Every word that the recommender agent reads or says, but for the list of titles that it shares with the user."""

from collections.abc import Sequence


def rationale(title: str, asked_for: bool) -> str:
    """`title` is the history's item that the proposal is most like."""
    return f"You asked for more like {title}." if asked_for else f"Because you liked {title}."


def feedback(reasons: Sequence[str]) -> str:
    """What stands between the history and the next title."""
    return f" and next? {' '.join(reasons)} Such as"
