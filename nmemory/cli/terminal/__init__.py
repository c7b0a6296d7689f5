"""Draws a verb's result for a person, and prints the checklists of `init` and `doctor`."""

import sys
from importlib import import_module

from nmemory.cli.output import escape_controls, write

# Each screen, with the module and function that draw it. They load rich, which is slow to import,
# so a module is imported only when one of its screens is drawn.
SCREENS = {
    "recall": ("recall_screen", "draw_recall"),
    "get": ("get_screen", "draw_get"),
    "list": ("overview_screens", "draw_list"),
    "bootstrap": ("overview_screens", "draw_bootstrap"),
    "digest": ("overview_screens", "draw_digest"),
    "remember": ("write_screens", "draw_remember"),
    "relate": ("write_screens", "draw_relate"),
    "marks": ("review_screens", "draw_marks"),
    "log": ("log_screen", "draw_log"),
    "git-scan": ("review_screens", "draw_git_scan"),
    "review": ("review_screens", "draw_review"),
    "review session": ("review_session", "go_through"),
    "check": ("upkeep_screens", "draw_check"),
    "forget": ("upkeep_screens", "draw_forget"),
    "forget preview": ("upkeep_screens", "draw_forget_preview"),
    "checklist": ("screen", "draw_checklist_line"),
}


def draw(screen: str, result: object, **details: object) -> None:
    """Import the function that draws a screen, and call it with a result and its details."""
    module, function = SCREENS[screen]
    getattr(import_module(f"{__name__}.{module}"), function)(result, **details)


def report(verdict: str, subject: str, detail: str, tone: str = "good") -> None:
    """Print one line of a checklist. On a terminal, `tone` (good, warn or bad) gives its colour."""
    if sys.stdout.isatty():
        draw("checklist", verdict, subject=subject, detail=detail, tone=tone)
    else:
        write(f"{verdict:<11}{subject:<19}{escape_controls(detail)}\n")


def aside(text: str) -> None:
    """Print indented lines under a checklist's line, unwrapped so that they can be copied."""
    write("".join(f"    {escape_controls(line)}\n" for line in text.split("\n")))
