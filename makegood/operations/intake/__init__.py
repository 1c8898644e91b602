"""Submitting jobs, waiting for them and cancelling them."""
