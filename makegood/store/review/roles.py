"""Reviewers' roles, the approvals that wait for a lead, and what agents have decided on each order."""

from dataclasses import dataclass

from makegood.domain.money import show
from makegood.domain.roles import LEAD, Charge, Referral, Role
from makegood.domain.states import Remark
from makegood.store.jobs.records import Record, event, stored
from makegood.store.redis.connection import Connection, operation_id


@dataclass(frozen=True)
class NewCharge:
    """It is stored with its decision, if the book with this `key` still has only the `seen` others."""

    key: str
    seen: int
    charge: Charge

    @property
    def for_script(self) -> dict[str, object]:
        return {"key": self.key, "seen": self.seen, "text": stored(self.charge)}


class Roles:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._key = connection.key

    def of(self, name: str) -> Role:
        """Whoever has none stored is a lead, like every reviewer of the first release."""
        with self._connection.commands() as redis:
            text = redis.hget(self._key("roles"), name.encode(errors="replace"))
        return Role.model_validate_json(text) if text else LEAD

    def charges(self, key: str) -> list[Charge]:
        """On the order whose book has this key, oldest first."""
        with self._connection.commands() as redis:
            return [
                Charge.model_validate_json(text) for text in redis.lrange(self._key("charges", key), 0, -1)
            ]

    def refer(self, record: Record, referral: Referral) -> bool:
        """False if the case has changed since it was read, or is another reviewer's."""
        answer = self._connection.run(
            "refer",
            id=record.id,
            op=operation_id(),
            revision=record.count("revision"),
            reviewer=referral.by,
            referral=stored(referral),
            event=event(Remark.REFERRED, show(referral.amount, referral.currency), referral.by),
        )
        return bool(answer[0] == "ok")

    def referred(self) -> set[str]:
        """The ids of the jobs that have a referral. A worker may have one for a moment, as for a refresh."""
        with self._connection.commands() as redis:
            return set(redis.hkeys(self._key("referrals")))

    def referrals(self, ids: list[str]) -> dict[str, Referral]:
        with self._connection.commands() as redis:
            texts = redis.hmget(self._key("referrals"), ids) if ids else []
        return {id_: Referral.model_validate_json(text) for id_, text in zip(ids, texts, strict=True) if text}
