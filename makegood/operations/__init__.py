"""What people and services do: submit, look up, review."""
