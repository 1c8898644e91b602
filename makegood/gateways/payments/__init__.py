"""Who pays a refund: the provider protocol and its adapters."""
