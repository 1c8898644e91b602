"""What each kind of claim is worth, and what in an order's record leaves that in doubt."""
