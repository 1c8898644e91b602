"""A customer's message: languages, templates, and the checks on a draft."""
