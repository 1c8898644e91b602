"""The limits in docs/guarantees.md. A breach is excused only by one of these, and is then counted."""

from enum import StrEnum

from .evidence import Dossier, Send
from .shop import Traits


class Limit(StrEnum):
    BY_HAND = "A refund by hand that the last read did not show"
    TWIN = "A refund by hand of the same sum during a lost send, in a shop not known to keep references"
    EDITED = "An order that shrank after the last read"
    OUTLIVED_KEY = "A send that outlived its key"
    WRITTEN_OFF = 'A reviewer\'s "not paid" of a refund that landed later'
    HIDDEN = "A shop that paid, refused, and then served a stale read"
    WIPED = "A refund that Redis lost and the order did not yet show"
    UNLABELLED = "An approval beside the job's own lost refund, in a shop with no references"
    FELL_LATER = "A refund that failed or was voided after it was confirmed"
    FORGOTTEN = "A job that Redis lost, until it finds its reference"


def why_given_up(send: Send, job: Dossier) -> Limit | None:
    """Why its job may take this send for one that paid nothing."""
    if send.asked.key in job.written_off:
        return Limit.WRITTEN_OFF
    return Limit.HIDDEN if send.hidden else None


def why_unaware(one: Send, other: Send, jobs: dict[str, Dossier], shop: Traits) -> Limit | None:
    """Why two refunds of makegood's own could be made as if the other were not there.

    `one` is the later to have landed.
    """
    first, second = sorted((one, other), key=lambda send: (send.reading.wipes, send.at))
    for send, unaware in ((first, second), (second, first)):
        unseen = not unaware.reading.order.refund(send.made or "")
        if unseen and (limit := why_given_up(send, jobs[send.ticket.id])):
            return limit
    same_key = first.asked.key == second.asked.key and shop.honours_keys
    wiped = first.reading.wipes < second.reading.wipes
    if wiped and not second.reading.order.refund(first.made or ""):
        return Limit.WIPED
    lost_track = wiped or why_given_up(first, jobs[first.ticket.id])
    if lost_track and second.approved and first.ticket is second.ticket and not shop.keeps_references:
        return Limit.UNLABELLED
    if same_key and one.delayed:
        return Limit.OUTLIVED_KEY
    return None
