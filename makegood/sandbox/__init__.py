"""Local stand-ins for the demo and the tests. Production code knows nothing of them."""
