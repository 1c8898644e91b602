"""The doctor's checks of Redis, and of the workers and gates that it reaches through Redis."""

from collections.abc import Iterator, Mapping
from typing import Any

from kombu.exceptions import OperationalError
from redis import RedisError, ResponseError

from makegood.domain.errors import StoreUnavailable
from makegood.gateways.celery_app import celery_app
from makegood.operations.doctor.checks import Area, Check
from makegood.settings.environment import Settings
from makegood.store.fleet.gates import Gates, Pause
from makegood.store.fleet.workers import MIXED_FLEET, Fleet, is_mixed
from makegood.store.redis.connection import Connection
from makegood.store.redis.errors import NoWrites, Unfit

REDIS, WORKERS, GATES = Area("redis"), Area("workers"), Area("gates")

PING_SECONDS = 2.0
_NEARLY_FULL = 0.8
_MOST_LAG_SECONDS = 5
_REPLICA_COMMANDS = (("ROLE",), ("WAIT", "0", "1"))
_AT_ITS_HOST = "In its host's console"
_KEEP_DATA = "that it has either append-only persistence, or a replica with automatic failover"

Info = Mapping[str, Any]


def check_redis(settings: Settings, connection: Connection) -> Iterator[Check]:
    try:
        with connection.commands() as redis:
            redis.ping()
            info = _unless_refused(redis, "INFO")
            fsync = _unless_refused(redis, "CONFIG", "GET", "appendfsync")
            scripts = _unless_refused(redis, "EVAL", "return 1", "0")
            allowed = {
                name for name, *rest in _REPLICA_COMMANDS if _unless_refused(redis, name, *rest) is not None
            }
    except StoreUnavailable as error:
        yield _failure(error)
        yield from (area.skipped("needs Redis") for area in (WORKERS, GATES))
        return

    yield REDIS.ok(f"version {info['redis_version']} answers" if info else "it answers")
    if not scripts:
        yield REDIS.failure("it refuses to run scripts", "Allow this user the @scripting commands.")
    faults = list(_faults(connection))
    yield from faults
    if info:
        yield _persistence(info, fsync[1]) if fsync else _persistence_at_a_host(info)
        yield from _memory(info)
        yield from _replication(info, settings, allowed)
    else:
        mend = f"{_AT_ITS_HOST}, check that the eviction policy is noeviction, and {_KEEP_DATA}."
        yield REDIS.warning("INFO is refused, so persistence and eviction are not known", mend)
    yield from _gates(connection)
    yield WORKERS.skipped("needs a Redis that they can use") if faults else _workers(settings)
    if is_mixed(Fleet(connection).workers()):
        yield WORKERS.warning(MIXED_FLEET, "Give every worker the same MAKEGOOD_DRY_RUN.")


def _failure(error: StoreUnavailable) -> Check:
    detail, _, mend = str(error).partition("; ")
    return REDIS.failure(detail, f"{mend[0].upper()}{mend[1:]}." if mend else "Check MAKEGOOD_REDIS_URL.")


def _faults(connection: Connection) -> Iterator[Check]:
    for require in (connection.require_access, connection.require_writes):
        try:
            require()
        except (Unfit, NoWrites) as error:
            yield _failure(error)
        except StoreUnavailable:
            # A missing replica, which has a check of its own.
            continue


def _unless_refused(redis: Any, *command: str) -> Any:
    try:
        return redis.execute_command(*command)
    except ResponseError:
        return None


def _persistence(info: Info, fsync: str) -> Check:
    mend = "Set `appendonly yes` and `appendfsync always`."
    if "aof_enabled" not in info:
        return REDIS.warning("it does not say whether it keeps an append-only file", mend)
    if not info["aof_enabled"]:
        return REDIS.failure("it keeps no append-only file, so a restart loses accepted jobs", mend)
    if fsync != "always":
        detail = f"appendfsync is {fsync}, so a power cut can lose the latest jobs"
        return REDIS.warning(detail, "Set `appendfsync always`.")
    return REDIS.ok("every write is on disk before it is acknowledged")


def _persistence_at_a_host(info: Info) -> Check:
    """A managed Redis refuses CONFIG. Some offer no append-only file, and rely on replicas instead."""
    if info.get("aof_enabled"):
        detail = "the append-only file is on, but CONFIG is refused, so appendfsync is not known"
        return REDIS.warning(detail, f"{_AT_ITS_HOST}, choose to persist every write, if that is offered.")
    if any(replica["state"] == "online" for replica in _replicas(info)):
        detail = "only its replicas keep its data, so losing all nodes at once loses jobs"
        return REDIS.warning(detail, f"{_AT_ITS_HOST}, turn on automatic failover across zones, and backups.")
    detail = "it shows no append-only file and no replica, so a restart loses accepted jobs"
    # Some hosts keep the data in ways that INFO does not show.
    report = REDIS.failure if "aof_enabled" in info else REDIS.warning
    return report(detail, f"{_AT_ITS_HOST}, make sure {_KEEP_DATA}.")


def _memory(info: Info) -> Iterator[Check]:
    mend = "Set `maxmemory-policy noeviction`; for a managed Redis, in its parameter group or console."
    if (policy := info.get("maxmemory_policy")) is None:
        yield REDIS.warning("it does not say whether it evicts keys", mend)
    elif policy != "noeviction":
        yield REDIS.failure(f"maxmemory-policy is {policy}, so it may drop records when it is full", mend)
    else:
        yield REDIS.ok("it never evicts a key")
    if evicted := info.get("evicted_keys"):
        mend = "Send recent jobs again under the same ids, and run `makegood reconcile`."
        yield REDIS.warning(f"it has evicted {evicted} keys since it started", mend)
    if (most := info.get("maxmemory")) and (share := info["used_memory"] / most) > _NEARLY_FULL:
        mend = "Raise maxmemory or move to a larger plan, or set MAKEGOOD_RETENTION_DAYS lower."
        yield REDIS.warning(f"it uses {share:.0%} of its maxmemory; when full, it takes no jobs", mend)


def _replicas(info: Info) -> list[Info]:
    return [info[f"slave{n}"] for n in range(info.get("connected_slaves", 0)) if f"slave{n}" in info]


def _replication(info: Info, settings: Settings, allowed: set[str]) -> Iterator[Check]:
    if info.get("role") == "slave":
        yield REDIS.failure(
            "it is a replica", "Point MAKEGOOD_REDIS_URL at the primary endpoint, or at Sentinel."
        )
        return
    replicas = _replicas(info)
    if replicas and "ROLE" not in allowed and not settings.redis_require_replica:
        detail = "ROLE is refused, so writes do not wait for a replica, and a failover can lose a job"
        yield REDIS.warning(detail, "Set MAKEGOOD_REDIS_REQUIRE_REPLICA=true.")
    elif replicas and "WAIT" not in allowed:
        detail = "WAIT is refused, so no replica can confirm a job"
        yield REDIS.failure(detail, "Allow this user WAIT, or use a service that has it.")
    for replica in replicas:
        name = f"replica {replica['ip']}:{replica['port']}"
        if replica["state"] == "online" and replica["lag"] <= _MOST_LAG_SECONDS:
            yield REDIS.ok(f"{name} is in step")
        else:
            detail = f"{name} is behind: {replica['state']}, last heard {replica['lag']} s ago"
            yield REDIS.warning(detail, "Check its log and its network.")
    if settings.redis_require_replica and not any(replica["state"] == "online" for replica in replicas):
        mend = "Start a replica, or unset MAKEGOOD_REDIS_REQUIRE_REPLICA."
        yield REDIS.failure("a replica is required, and none is online", mend)


def _gates(connection: Connection) -> Iterator[Check]:
    if not (shut := Gates(connection).shut()):
        yield GATES.ok("no pause, outage or budget holds jobs up")
    for gate in shut:
        detail = f"{gate.cause}, since {gate.since:%Y-%m-%d %H:%M} UTC; {gate.jobs_waiting} waiting"
        paused = gate.name in list(Pause)
        if gate.until and not paused:
            detail += f"; next try at {gate.until:%Y-%m-%d %H:%M:%S} UTC"
        yield GATES.warning(
            detail, "Run `makegood resume`." if paused else "Remove the cause; jobs then go on by themselves."
        )


def _workers(settings: Settings) -> Check:
    # A worker's connection would be tried again without end, and block for a second at a time.
    brief = {"max_retries": 0, "polling_interval": PING_SECONDS / 10}
    with celery_app(settings) as app, app.connection_for_write(transport_options=brief) as connection:
        try:
            names = sorted(app.control.inspect(timeout=PING_SECONDS, connection=connection).ping() or ())
        except (OperationalError, RedisError) as error:
            mend = "Allow this user the @pubsub commands, on all channels."
            return WORKERS.failure(f"they cannot be asked through Redis: {error}", mend)
    if names:
        return WORKERS.ok(f"{len(names)} running: {', '.join(names)}")
    mend = "Run `makegood worker` with the same MAKEGOOD_REDIS_URL and MAKEGOOD_KEY_PREFIX."
    return WORKERS.failure(f"none answered within {PING_SECONDS:g} s, so no job will run", mend)
