"""A job's steps, as a worker runs them. Start reading at `runner.py`."""
