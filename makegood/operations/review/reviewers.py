"""Who may review: adding and removing reviewers, checking a password, and sessions."""

import hmac
import re
import secrets
import threading
from functools import cached_property

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from makegood.domain.base import digest
from makegood.domain.errors import AccessDenied, ActionRefused, InvalidInput
from makegood.domain.roles import Role
from makegood.operations.service import Service
from makegood.store.review.reviewers import ReviewerStore

SESSION_SECONDS = 12 * 3600
SHORTEST_PASSWORD = 10
_LONGEST_PASSWORD = 1000
_NAME = re.compile(r"\w[\w.@+-]{0,63}")
_FAILURES_COUNT_SECONDS = 15 * 60


class TooManyTries(AccessDenied):
    def __init__(self, seconds: int) -> None:
        super().__init__(f"too many failed logins; try again in {-(-seconds // 60)} min")
        self.seconds = seconds


def new_password() -> str:
    return "-".join(
        "".join(secrets.choice("abcdefghjkmnpqrstuvwxyz23456789") for _ in range(5)) for _ in range(4)
    )


class Reviewers:
    def __init__(self, service: Service) -> None:
        self._service = service
        self.store = ReviewerStore(service.connection)
        self._hasher = PasswordHasher()
        # One check at a time: guesses cannot outrun their count, nor argon2 use up the memory.
        self._checking = threading.Lock()
        # A keyed digest of each reviewer's last right password, so that an API call costs no argon2 hash.
        self._proven: dict[str, bytes] = {}
        self._secret = secrets.token_bytes(32)

    def add(self, name: str, password: str, *, replace: bool = False, role: Role | None = None) -> None:
        """With no `role`, a new reviewer is a lead, and one that is replaced keeps theirs."""
        if not _NAME.fullmatch(name):
            raise InvalidInput("name: must be up to 64 letters, digits and . _ @ + -")
        if not (SHORTEST_PASSWORD <= len(password) <= _LONGEST_PASSWORD and password.isprintable()):
            raise InvalidInput(
                f"password: must be {SHORTEST_PASSWORD} to {_LONGEST_PASSWORD} printable characters"
            )
        if not self.store.put(name, self._hasher.hash(password), replace=replace, role=role):
            raise ActionRefused(f"{name} is a reviewer already; add --replace to set a new password")

    def set_role(self, name: str, role: Role) -> None:
        if not (name.isprintable() and self.store.put(name, None, replace=True, role=role)):
            raise ActionRefused(f"there is no reviewer named {name}")

    def remove(self, name: str) -> None:
        if not (name.isprintable() and self.store.remove(name)):
            raise ActionRefused(f"there is no reviewer named {name}")
        for job_id, assignment in self._service.queue.assignments().items():
            if assignment.reviewer == name:
                self._service.queue.assign(job_id, name, None)

    def check(self, name: str, password: str, address: str) -> str:
        """A stamp that changes with the password. Raises `AccessDenied`."""
        stored = self.store.password_hash(name) if _NAME.fullmatch(name) else None
        # Tightest for one name from one address, so that a stranger cannot easily lock a reviewer out.
        # Guesses at an old password do not count against a new one.
        limits = {
            digest("both", name, stored, address): 5,
            digest("address", address): 30,
            digest("name", name, stored): 100,
        }
        with self._checking:
            if seconds := self.store.locked_for(limits):
                raise TooManyTries(seconds)
            proof = hmac.digest(self._secret, f"{stored}:{password}".encode(), "sha256")
            known = hmac.compare_digest(proof, self._proven.get(name, b""))
            # An unknown name takes as long as a wrong password.
            if not (known or self._matches(stored or self._decoy, password)) or stored is None:
                self.store.count_failure(limits, _FAILURES_COUNT_SECONDS)
                raise AccessDenied("the name or the password is wrong")
            self._proven[name] = proof
        return digest(stored)

    def log_in(self, name: str, password: str, address: str) -> str:
        """A new session's token. Redis holds only its digest."""
        stamp, token = self.check(name, password, address), secrets.token_urlsafe(32)
        self.store.open_session(digest(token), name, stamp, SESSION_SECONDS)
        return token

    def logged_in(self, token: str) -> str | None:
        """The session's reviewer, unless they were removed or given a new password since."""
        name, stamp = self.store.session(digest(token))
        return name if name and digest(self.store.password_hash(name)) == stamp else None

    def log_out(self, token: str) -> None:
        self.store.end_session(digest(token))

    @cached_property
    def _decoy(self) -> str:
        return self._hasher.hash(secrets.token_hex())

    def _matches(self, password_hash: str, password: str) -> bool:
        try:
            return self._hasher.verify(password_hash, password)
        except (VerificationError, InvalidHashError):
            return False
