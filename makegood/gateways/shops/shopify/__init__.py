"""Shopify, through its Admin GraphQL API."""

from makegood.gateways.shops.shopify.connector import Shopify

__all__ = ["Shopify"]
