"""The steps of a job, a file for each."""
