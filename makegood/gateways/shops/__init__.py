"""Where orders come from: the shop protocol and its connectors."""
