"""The conformance suite: whether a connector and its shop keep the shop protocol."""
