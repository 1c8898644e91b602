"""The stop policy, the tool loop and the refine loop. None of them knows about refunds."""
