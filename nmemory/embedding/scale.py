"""Measures how close a model puts related and unrelated texts."""

import numpy as np

from nmemory.embedding.encoder import Encoder

# A note, and a prompt that needs it. Each prompt is unrelated to the other notes.
PAIRS = (
    ("Uploads larger than 25 MB are rejected by the proxy.", "why does sending a big file fail?"),
    (
        "Run the migrations before you start the new release.",
        "what is the order of steps in a deploy?",
    ),
    ("Login tokens expire after fifteen minutes.", "users keep getting signed out"),
    ("The nightly job removes log files that are older than a week.", "how long are logs kept?"),
    ("Prices are stored as whole cents, never as floats.", "add a column for the discount amount"),
    ("The date test fails around midnight because it reads the clock.", "fix the flaky test"),
    (
        "Icons are SVG files and take their colour from the theme.",
        "make the logo work in dark mode",
    ),
    ("Maria reviews every change to the billing code.", "who has to approve my invoice patch?"),
    ("Search results are cached for an hour.", "a new article does not show up when I look for it"),
    (
        "Indent with four spaces, and keep lines under 100 characters.",
        "what is the code style here?",
    ),
    (
        "Mail goes out through a queue and is retried three times.",
        "the welcome email arrived twice",
    ),
    ("The app needs Android 10 or later.", "which phones do we support?"),
)
_LEAST_SPREAD = 0.05


def measure(encoder: Encoder) -> tuple[float, float]:
    """Return a model's mean cosine between unrelated texts, and between related ones.

    They put any model's cosines on one scale for the judge. One model gives unrelated texts 0.1
    and another 0.8, which at face value would make every note evidence for every question.
    """
    notes, prompts = (encoder.encode(texts) for texts in zip(*PAIRS, strict=True))
    cosines = notes @ prompts.T
    is_pair = np.eye(len(PAIRS), dtype=bool)
    unrelated, related = float(cosines[~is_pair].mean()), float(cosines[is_pair].mean())
    return unrelated, max(related, unrelated + _LEAST_SPREAD)
