"""The human queue, its reviewers and their lessons."""
