"""The outside services: the model, the shop and the broker."""
