"""A real Medusa for the tests in tests/real/medusa."""
