"""Jobs, books and ledgers in Redis. `lua/prelude.lua` lists every key."""
