"""Looks for text in everything that a deployment has stored."""

_READS = {
    "string": ("GET",),
    "hash": ("HGETALL",),
    "list": ("LRANGE", 0, -1),
    "set": ("SMEMBERS",),
    "zset": ("ZRANGE", 0, -1),
}


def keys_holding(world, text):
    """The keys, without their prefix, that have the text in their name or value. The broker's count too."""
    prefix, found = world.shared["key_prefix"], set()
    with world.service.connection.commands() as redis:
        for key in redis.scan_iter(f"*{prefix}*", count=10_000):
            command, *rest = _READS.get(redis.type(key), ("GET",))
            if text in f"{key} {redis.execute_command(command, key, *rest)}":
                found.add(key.removeprefix(f"{prefix}:"))
    return found


def ended_days_ago(world, days, *job_ids):
    with world.service.connection.commands() as redis:
        then = (redis.time()[0] - days * 86400) * 1000
        for job_id in job_ids:
            redis.zadd(world.service.connection.key("status", world.get(job_id).status), {job_id: then})
