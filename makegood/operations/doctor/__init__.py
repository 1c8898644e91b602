"""Checks a deployment from where a worker would stand. It only reads: no refund, no book, no billed call."""
