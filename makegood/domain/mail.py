"""What a job that came from the mailbox keeps of its mail. No producer can set it."""

from makegood.domain.base import Frozen


class Photo(Frozen):
    name: str


class Mail(Frozen):
    # The named server vouches for the sender's domain.
    vouched: bool = False
    # Why a person must see it before anything is paid or said. Only reviewers read this.
    doubt: str | None = None
    photos: tuple[Photo, ...] = ()

    @property
    def distrust(self) -> str | None:
        return self.doubt or (None if self.vouched else "the mail server does not vouch for the sender")
