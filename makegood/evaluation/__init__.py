"""Runs scenarios through the real job steps in a sandbox, and says how well and at what cost."""
