"""Orders' books, the cost ledger and the daily totals."""
