"""`makegood lessons`."""

from typing import Annotated

import typer

from makegood.cli import terminal
from makegood.cli.options import AsJson, By, connect, who
from makegood.domain.lessons import Lesson
from makegood.operations.review import lessons

app = typer.Typer(
    help="Advice for the writer, proposed by past jobs and turned on by you.", no_args_is_help=True
)

LessonId = Annotated[str, typer.Argument(metavar="ID", help="As `lessons list` shows it.")]


@app.command("list")
def list_lessons(as_json: AsJson = False) -> None:
    """List the lessons that are on, the proposals, and the withdrawn."""
    with connect() as service:
        found = lessons.every_lesson(service)
    terminal.print_list(
        found,
        as_json,
        ("Id", "Status", "Language, reason", "Lesson", "Why"),
        _row,
        if_empty="No lessons, and no fault has recurred often enough to propose one.",
    )


@app.command()
def on(
    lesson_id: LessonId,
    text: Annotated[str | None, typer.Option(help="Your own words for it.")] = None,
    by: By = None,
) -> None:
    """Turn on a proposal, or a lesson that was withdrawn."""
    with connect() as service:
        print(f"{lessons.turn_on(service, lesson_id, who(by), text).id}: on")


@app.command()
def add(
    text: Annotated[str, typer.Argument(help="One line of general advice.")],
    language: Annotated[str | None, typer.Option(help="Only for this language.")] = None,
    reason: Annotated[str | None, typer.Option(help="Only for this reason.")] = None,
    by: By = None,
) -> None:
    """Turn on a lesson of your own."""
    with connect() as service:
        print(f"{lessons.add(service, text, who(by), language=language, reason=reason).id}: on")


@app.command()
def withdraw(lesson_id: LessonId, by: By = None) -> None:
    """Turn a lesson off, or dismiss a proposal."""
    with connect() as service:
        lessons.withdraw(service, lesson_id, who(by))
    print(f"{lesson_id}: withdrawn")


def _row(lesson: Lesson) -> tuple[object, ...]:
    scope = f"{lesson.language or 'any'}, {lesson.reason or 'any'}"
    return lesson.id, lesson.status, scope, lesson.text or "(needs your words)", _why(lesson)


def _why(lesson: Lesson) -> str:
    if lesson.by:
        return f"by {lesson.by}, {lesson.at:%Y-%m-%d}"
    return f"{lesson.source} in {lesson.jobs} jobs, such as {', '.join(lesson.examples)}"
