"""The Python clients, for services that send jobs."""
