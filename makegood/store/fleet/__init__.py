"""What all workers share: who is there, the breakers and the pauses."""
