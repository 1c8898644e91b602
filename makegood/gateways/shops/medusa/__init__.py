"""The connector for Medusa 2. docs/medusa.md says what it maps."""

from makegood.gateways.shops.medusa.connector import Medusa, MedusaWithoutKeys

__all__ = ["Medusa", "MedusaWithoutKeys"]
