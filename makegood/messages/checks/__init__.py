"""Checks of a message against the facts."""
