"""The connector for Medusa 2. docs/shop.md gives its limits."""

from makegood.gateways.shops.medusa.connector import Medusa, MedusaWithoutKeys

__all__ = ["Medusa", "MedusaWithoutKeys"]
