"""Reads and sets a flag in a list of words, where it stands as `--flag value` or `--flag=value`."""


def value_of(words: list[str], flag: str) -> str | None:
    place = _last_place(words, flag)
    if place is None:
        return None
    return words[place].partition("=")[2] or next(iter(words[place + 1 :]), None)


def with_flag(words: list[str], flag: str, value: str) -> list[str]:
    place = _last_place(words, flag)
    if place is None:
        return [*words, flag, value]
    if value_of(words, flag) == value:
        return words
    return [*words[:place], flag, value, *words[place + (1 if "=" in words[place] else 2) :]]


def _last_place(words: list[str], flag: str) -> int | None:
    return max((n for n, word in enumerate(words) if word.partition("=")[0] == flag), default=None)
