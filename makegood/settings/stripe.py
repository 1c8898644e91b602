"""Stripe's settings, apart from its gateway so that they can be named without the SDK."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from makegood.settings.environment import Environment, Seconds, Token, WebUrl


def _no_console_log(level: str) -> str:
    if level in ("debug", "info"):
        raise ValueError("unset it, or the SDK prints replies and errors that hold secrets")
    return level


class StripeSettings(Environment):
    stripe_api_key: Token = Field(validation_alias="STRIPE_API_KEY")
    stripe_url: WebUrl = "https://api.stripe.com"
    stripe_timeout_seconds: Annotated[Seconds, Field(le=300)] = 30
    stripe_destination_refunds: (
        Literal["platform_pays", "reverse_transfer", "reverse_transfer_and_fee"] | None
    ) = None
    stripe_log: Annotated[str, AfterValidator(_no_console_log)] = Field("", validation_alias="STRIPE_LOG")
