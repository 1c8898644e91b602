"""The support mailbox: its mail as jobs, and its photos for reviewers."""
