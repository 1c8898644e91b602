"""A deterministic simulation of the money path. docs/simulation.md describes it."""
