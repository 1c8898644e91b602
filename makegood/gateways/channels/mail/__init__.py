"""E-mail: reading one, fetching it over IMAP, and sending replies over SMTP."""
