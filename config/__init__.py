"""The shipped configuration, installed as `makegood.config`."""
