"""Draws what the hooks gave each session, for `nmemory log`."""

from rich.text import Text

from nmemory.cli.terminal.screen import Grid, joined, literal, say, section
from nmemory.records.times import local_time
from nmemory.review.delivery_log import DeliveryLog
from nmemory.store.hook_history import Delivery


def draw_log(log: DeliveryLog) -> None:
    say("Last 7 days: " + ", ".join(f"{name} {n:,}" for name, n in log.week.items()), "bold")
    for session in log.sessions:
        title = f"{session[0].host} {session[0].session[:8]}"
        section(title, Grid(*map(_row, session)), session[0].project)
    if log.frequent:
        rows = (
            (literal(name, "id"), literal(f"{times:,}×"), literal(words))
            for name, times, words in log.frequent
        )
        section("Most often", Grid(*rows), "`nmemory mute ID` quiets one")


def _row(delivery: Delivery) -> tuple[Text, ...]:
    notes = (
        literal(f"{name} ({support:.2f})" if support else name, "id")
        for name, support in delivery.notes.items()
    )
    time, size = local_time(delivery.at), f"{delivery.characters:>5,} characters"
    return literal(time, "dim"), literal(delivery.event), literal(size), joined(notes, " ")
