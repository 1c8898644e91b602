"""The set-ups that can be compared: ways of writing, models and config folders."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from makegood.domain.errors import InvalidInput
from makegood.evaluation.critique import self_critique
from makegood.job import preflight
from makegood.job.context import Context
from makegood.loop.refining import Checker
from makegood.settings.config import Config
from makegood.settings.environment import ShopKind, WorkerSettings

SHIPPED_CONFIG = "shipped"


@dataclass(frozen=True)
class Method:
    """`checkers` is given those that a worker would use."""

    about: str
    settings: dict[str, object] = field(default_factory=dict)
    checkers: Callable[[Context, list[Checker]], list[Checker]] = lambda ctx, usual: usual
    learns: bool = False


_MIXED: dict[str, object] = {"writer": "model", "wording": "mixed"}
_FREE: dict[str, object] = {"writer": "model", "wording": "free"}
_UNJUDGED, _JUDGED = _FREE | {"judge": False}, _FREE | {"judge": True}
METHODS = {
    "approved": Method(
        "A model reads, and the catalogue writes.", {"writer": "model", "wording": "approved"}
    ),
    "mixed": Method("The catalogue's facts, and a sentence or two by the writer.", _MIXED),
    "mixed-lessons": Method("As mixed, with lessons for the writer.", _MIXED, learns=True),
    "free": Method("The writer writes it all.", _FREE),
    "template": Method("No model. A job in the customer's words goes to a person.", {"writer": "template"}),
    "one-shot": Method(
        "The first draft goes out unchecked.",
        _UNJUDGED | {"max_rounds": 1, "on_cap": "escalate"},
        lambda ctx, usual: [Checker("none", lambda text: ())],
    ),
    "self-critique": Method(
        "The writer alone reviews its drafts (Self-Refine).", _UNJUDGED, lambda ctx, _: [self_critique(ctx)]
    ),
    "checks": Method("Checks in code, and no judge.", _UNJUDGED),
    "judge": Method("Checks in code, then the judge.", _JUDGED),
    "lessons": Method("Checks and the judge, with lessons for the writer (Reflexion).", _JUDGED, learns=True),
}
# These two stand for a method that depends on the settings and the config folder.
CONFIGURED, WITH_LESSONS = "configured", "configured, with lessons"


@dataclass(frozen=True)
class Setup:
    name: str
    method: Method
    settings: WorkerSettings
    config: Config

    @property
    def uses_model(self) -> bool:
        return self.settings.writer == "model"

    @property
    def wording(self) -> str:
        return (self.settings.wording or self.config.usual_wording) if self.uses_model else "approved"


def configured(settings: WorkerSettings, config: Config) -> str:
    """The method that a worker with these settings follows."""
    if settings.writer == "template":
        return "template"
    wording = settings.wording or config.usual_wording
    return wording if wording != "free" else "judge" if settings.judge else "checks"


def build(
    settings: WorkerSettings,
    methods: Sequence[str] = (),
    models: Sequence[str] = (),
    folders: Sequence[str] = (),
    kind: ShopKind | None = None,
) -> list[Setup]:
    """Every combination. What is not given is as configured, and the first is the one to compare with.

    `kind` chooses the default policy and nothing else. Without it, that is the food policy.
    """
    names: list[str] = []
    for asked in methods or [CONFIGURED]:
        # `free` is always the same as `judge` or `checks`.
        names += [CONFIGURED, *(name for name in METHODS if name != "free")] if asked == "all" else [asked]
    kind = kind or settings
    overlays = {folder: _overlay(folder) for folder in folders} or {"": settings.config_dir}
    configs = {
        name: Config(path, shop=kind.shop, provider=kind.provider).validate()
        for name, path in overlays.items()
    }

    setups = {}
    for asked, model, folder in product(dict.fromkeys(names), models or [""], configs):
        own = configured(settings, configs[folder])
        name = {CONFIGURED: own, WITH_LESSONS: "mixed-lessons" if own == "mixed" else "lessons"}.get(
            asked, asked
        )
        method = METHODS[name]
        tuned = settings.model_copy(update={"model": model or settings.model, **method.settings})
        preflight.check_models(tuned, configs[folder])
        label = ", ".join(filter(None, (name, model if tuned.writer == "model" else "", folder)))
        setups[label] = Setup(label, method, tuned, configs[folder])
    return list(setups.values())


def misfits(compared: Sequence[Setup], kind: ShopKind) -> list[str]:
    """Where the shipped scenarios, which assume the food policy, do not fit this shop."""
    notices = []
    if any(setup.config.policy.extends != "food" for setup in compared):
        notices.append("The shipped scenarios assume the food policy, so some fail under your retail one.")
    elif Config(shop=kind.shop).policy.extends != "food":
        notices.append(
            f"The shipped scenarios ran under the food policy, not the retail one of a {kind.shop} shop. "
            "Your own --scenarios follow MAKEGOOD_SHOP."
        )
    return notices


def _overlay(folder: str) -> Path | None:
    if folder != SHIPPED_CONFIG and not Path(folder).is_dir():
        raise InvalidInput(f"--config: {folder} is not a folder")
    return None if folder == SHIPPED_CONFIG else Path(folder)
