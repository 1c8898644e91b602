"""Kills a worker that runs in this process, at a chosen boundary."""

from contextlib import contextmanager


class Crash(BaseException):
    """Like SIGKILL, it gives no handler the chance to write anything."""


class Boundaries:
    """The moments before and after each script and each outside call, such as "after save"."""

    def __init__(self, world):
        self.passed = []
        self._fatal = None
        runtime = world.runtime
        for connection in (runtime.connection, world.service.connection):
            self._watch(connection, "run", name=None)
        for route in ("order", "delivery", "refund"):
            self._watch(runtime.shop, route, name=route)
        self._watch(runtime.model, "call", name="model")

    @contextmanager
    def crashing(self, fatal):
        """Crash once, at the first boundary where `fatal(passed)` holds."""
        self.passed, self._fatal = [], fatal
        try:
            yield
        finally:
            self._fatal = None

    def _watch(self, owner, method, name):
        original = getattr(owner, method)

        def watched(*arguments, **keywords):
            what = name or arguments[0]
            # That is the fleet's business, and changes nothing that a job has done.
            if what == "sweep":
                return original(*arguments, **keywords)
            self._pass(f"before {what}")
            answer = original(*arguments, **keywords)
            self._pass(f"after {what}")
            return answer

        setattr(owner, method, watched)

    def _pass(self, boundary):
        if self._fatal:
            self.passed.append(boundary)
            if self._fatal(self.passed):
                self._fatal = None
                raise Crash
