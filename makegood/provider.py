"""What a payment provider of your own is written against. docs/connectors.md has an example."""

from makegood.domain.errors import ConfigError
from makegood.domain.orders import Claim, Order
from makegood.domain.orders import ShopRefund as Refund
from makegood.gateways.errors import Refused, Unavailable
from makegood.gateways.payments.provider import Provider

__all__ = ["Claim", "ConfigError", "Order", "Provider", "Refund", "Refused", "Unavailable"]
