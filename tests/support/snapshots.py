"""A deployment's Redis keys as plain data, and back."""


def dump(world):
    """Values by key, less the prefix. The broker's lists are left out: they hold only wake-ups."""
    prefix = world.service.connection.key("")
    with world.service.connection.commands() as redis:
        read = {
            "hash": redis.hgetall,
            "list": lambda key: redis.lrange(key, 0, -1),
            "set": lambda key: sorted(redis.smembers(key)),
            "string": redis.get,
            "zset": lambda key: dict(redis.zrange(key, 0, -1, withscores=True, score_cast_func=int)),
        }
        return {
            key.removeprefix(prefix): {(kind := redis.type(key)): read[kind](key)}
            for key in sorted(redis.scan_iter(f"{prefix}*", count=10_000))
        }


def restore(world, keys):
    with world.service.connection.commands() as redis:
        write = {
            "hash": lambda key, value: redis.hset(key, mapping=value),
            "list": lambda key, value: redis.rpush(key, *value),
            "set": lambda key, value: redis.sadd(key, *value),
            "string": redis.set,
            "zset": redis.zadd,
        }
        for name, typed in keys.items():
            [(kind, value)] = typed.items()
            write[kind](world.service.connection.key(name), value)
