"""The ways by which a job's result leaves."""
