"""Lays a message's statements out in paragraphs, within the operator's limit on length."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from makegood.messages.statements import Place, Role, Statement, joined

# What a message does without, from the fullest form to the barest.
_LEFT_OUT = (
    {Role.SHORT_RECEIPT},
    {Role.RECEIPT},
    {Role.RECEIPT, Role.SHORT_RECEIPT},
    {Role.RECEIPT, Role.SHORT_RECEIPT, Role.DETAIL},
    {Role.RECEIPT, Role.SHORT_RECEIPT, Role.DETAIL, Role.SALUTATION, Role.COURTESY},
    set(Role) - {Role.FACT, Role.ARRANGED, Role.ANSWER},
)
_ON_ITS_OWN = (Place.SALUTATION, Place.RECEIPT)
_MARK = "\0"


@dataclass(frozen=True)
class Message:
    statements: tuple[Statement, ...]

    @classmethod
    def fitted(cls, statements: Sequence[Statement], most: int) -> "Message":
        """The fullest form that fits, or else the barest."""
        for left_out in _LEFT_OUT:
            message = cls(tuple(one for one in statements if one.role not in left_out))
            if message.length <= most:
                break
        return message

    @property
    def length(self) -> int:
        """An operator's own answers do not count."""
        return len(self.text()) - sum(len(one.text) for one in self.statements if one.role is Role.ANSWER)

    def text(self, added: str = "") -> str:
        """A writer's `added` sentences end the opening. A plain message is one paragraph."""
        own = sorted(
            [*self.statements, Statement(Place.OPENING, Role.COURTESY, added)], key=lambda s: s.place
        )
        places = {one.place for one in own}
        if places.isdisjoint(_ON_ITS_OWN):
            return joined([one.text for one in own])

        def paragraph(one: Statement) -> Place:
            return Place.NEWS if one.place is Place.ARRIVAL and Place.RECEIPT not in places else one.place

        paragraphs = (joined([one.text for one in group]) for _, group in groupby(own, paragraph))
        return "\n\n".join(filter(None, paragraphs))

    def added_in(self, text: str) -> tuple[int, str] | None:
        """Where a writer's sentences start in `text`, and what they are. None if the rest is not this."""
        before, _, after = self.text(_MARK).rpartition(_MARK)
        added = text.removeprefix(before).removesuffix(after.lstrip(" ")).strip()
        return (len(before), added) if added and self.text(added) == text else None
