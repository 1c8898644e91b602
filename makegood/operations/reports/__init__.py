"""Figures about the whole deployment."""
