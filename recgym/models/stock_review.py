"""The review of someone who gives stars and has nothing more to say."""

_VERDICTS = (
    "was terrible. I am very disappointed, and I would not recommend it.",
    "was not very good. I expected better.",
    "was okay. Some things were good and some were not.",
    "was good. I liked it, and I would recommend it.",
    "was great. I love it, and I highly recommend it!",
)


def stock_review(title: str, stars: float) -> str:
    return f"{title or 'This'} {_VERDICTS[min(max(round(stars), 1), 5) - 1]}"
