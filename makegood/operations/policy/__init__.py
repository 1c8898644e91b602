"""Trying a policy on past jobs, before it is live."""
