"""The connection to Redis, and how scripts are run on it."""
