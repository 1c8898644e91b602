"""Refunds through Stripe. Importing this needs the `stripe` extra."""

from makegood.gateways.payments.stripe.provider import StripeProvider

__all__ = ["StripeProvider"]
