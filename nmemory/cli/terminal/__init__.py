"""Shows a verb's result: as JSON for a program, or drawn for a person at a terminal."""

from importlib import import_module

from nmemory.cli.output import emit, for_a_person
from nmemory.records.replies import TypedResult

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
    "git-scan": ("review_screens", "draw_git_scan"),
    "review": ("review_screens", "draw_review"),
    "review session": ("review_session", "go_through"),
    "check": ("upkeep_screens", "draw_check"),
    "forget": ("upkeep_screens", "draw_forget"),
    "forget preview": ("upkeep_screens", "draw_forget_preview"),
    "checklist": ("screen", "draw_checklist_line"),
}


def show(screen: str, result: TypedResult, as_json: bool, **details: object) -> None:
    """Draw a result on a terminal. In a pipe, or with --json, print its JSON instead."""
    if for_a_person(as_json):
        draw(screen, result, **details)
    else:
        emit(result)


def draw(screen: str, result: object, **details: object) -> None:
    """Import the function that draws a screen, and call it with a result and its details."""
    module, function = SCREENS[screen]
    getattr(import_module(f"{__name__}.{module}"), function)(result, **details)
