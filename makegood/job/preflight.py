"""Refuses, at start-up, settings and config files under which ordinary jobs could only escalate."""

from itertools import islice

import structlog

from makegood.domain.cost import Usage, picodollars, usd
from makegood.domain.errors import ConfigError
from makegood.domain.jobs import JobRequest
from makegood.gateways.models.claude import Request
from makegood.job.drafting.prompts import (
    Briefing,
    investigator_request,
    judge_request,
    mixed_judge_request,
    mixed_writer_request,
    opening,
    writer_request,
)
from makegood.job.steps.reader import reader_request
from makegood.messages.samples import samples
from makegood.settings.config import Config
from makegood.settings.environment import WorkerSettings

log = structlog.get_logger("makegood")

# An ordinary job: the size of its case in a prompt, and what a call really uses.
_CASE: Briefing = {"case": "x" * 800}
_BYTES_PER_TOKEN = 3
_OUTPUT_TOKENS = 200


def check(settings: WorkerSettings) -> Config:
    """Raises `ConfigError`."""
    config = Config.of(settings).validate()
    if settings.writer == "model" and (unset := settings.unset_for_model):
        raise ConfigError(f"{unset} is not set; set it, or MAKEGOOD_WRITER=template to use no model")
    check_models(settings, config)
    words = config.verifier.catalogue(settings.locale)
    if settings.wording == "approved" or settings.writer == "template":
        _check_catalogue(settings, config)
    elif words and not config.verifier.checked_template(next(samples(settings.locale, words)).facts):
        log.warning("the catalogue fails the checks, so a model writes it all; see `makegood sentences`")
    return config


def _check_catalogue(settings: WorkerSettings, config: Config) -> None:
    """With no writer to stand in, a job could pay and have no message that keeps the operator's rules."""
    verifier = config.verifier
    locale = settings.locale if verifier.catalogue(settings.locale) else "en"
    words = verifier.catalogue(locale)
    assert words
    # The template writer may serve only other languages, where a banned word does no harm.
    strict = settings.wording == "approved"
    for title, facts, holding in islice(samples(locale, words), None if strict else 1):
        if not holding and not verifier.checked_template(facts, else_in=locale):
            findings = verifier.check(verifier.template(facts) or "", facts)
            if fault := next((one for one in findings if strict or one.check == "length"), None):
                raise ConfigError(
                    f'the catalogue\'s message "{title}" in {locale} could never be sent: {fault.message} '
                    f"Change messages.toml or the language file; `makegood sentences {locale}` shows all."
                )


def check_models(settings: WorkerSettings, config: Config) -> None:
    if settings.writer == "template":
        return
    models = {"MAKEGOOD_MODEL": settings.model, "MAKEGOOD_JUDGE_MODEL": settings.judge_model}
    for variable, model in models.items():
        if not config.prices.has(model):
            priced = ", ".join(config.prices.models)
            raise ConfigError(
                f"{variable}: {model} has no price; add it to prices.toml, or use one of {priced}"
            )

    needed = _needed(settings, config)
    limits = {"COST_CAP_USD": settings.cost_cap_usd, "DAILY_BUDGET_USD": settings.daily_budget_usd}
    for name, limit in limits.items():
        if limit is not None and needed > picodollars(limit):
            raise ConfigError(
                f"MAKEGOOD_{name}: {limit:f} is too small for an ordinary job on {settings.model}, "
                f"which needs room for {usd(needed):f}"
            )


def _needed(settings: WorkerSettings, config: Config) -> int:
    """Each call's worst case must fit on top of what the calls before it really cost."""
    prices, most = config.prices, settings.max_output_tokens
    calls = [
        reader_request(
            config, settings.judge_model, JobRequest(id="job", order_id="order", message="x" * 800), most
        ),
        investigator_request(opening(config, settings.model, _CASE), most),
        *_writing(settings, config),
    ]

    spent = needed = 0
    for call in calls:
        size = call.most_prompt_tokens()
        needed = max(needed, spent + prices.worst_case(call.model, size, call.max_tokens))
        spent += prices.cost(call.model, Usage(input=size // _BYTES_PER_TOKEN, output=_OUTPUT_TOKENS))
    return needed


def _writing(settings: WorkerSettings, config: Config) -> list[Request]:
    wording, most = settings.wording or config.usual_wording, settings.max_output_tokens
    if wording == "approved":
        return []
    if wording == "free":
        writer = writer_request(config, settings.model, _CASE, most)
        judge = judge_request(config, settings.judge_model, _CASE, most)
    else:
        writer = mixed_writer_request(config, settings.model, _CASE, most)
        judge = mixed_judge_request(
            config, settings.judge_model, _CASE, config.rubric.questions_of_added, most
        )
    return [writer, judge] if settings.judge else [writer]
