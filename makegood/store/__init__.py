"""Jobs, books and ledgers in Redis. `redis/lua/prelude.lua` lists every key."""
