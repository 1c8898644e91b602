"""Connectors for MAKEGOOD_SHOP: one that is sound, and others that are each broken in one way."""

import threading
from copy import deepcopy
from decimal import Decimal
from typing import ClassVar

from makegood.shop import Refused, Unavailable
from support.orders import ago, dinner


def orders():
    def order(number, customer, days):
        email = f"{customer}@example.com"
        return dinner(
            f"o-{number}",
            number=number,
            customer_id=customer,
            customer={"email": email},
            placed_at=ago(days=days),
        )

    return [order("1044", "c-7", 1), order("1043", "c-8", 2), order("1001", "c-7", 3)]


class Sound:
    key_lifetime_seconds = 3600
    keeps_references = True
    changes: ClassVar = {}

    def __init__(self, *, url, token, timeout):
        self.all = orders()
        self.all[0] |= deepcopy(self.changes)
        self.by_key = {}
        self.lock = threading.RLock()

    def finds(self, order, name):
        return name in (order["id"], order["number"])

    def order(self, name):
        return next((deepcopy(order) for order in self.all if self.finds(order, name)), None)

    def orders(self, *, customer_id=None, email=None):
        return [o for o in self.all if o["customer_id"] == customer_id or o["customer"]["email"] == email]

    def refund(self, order, *, key, amount, claims, split):
        with self.lock:
            if key not in self.by_key:
                self.by_key[key] = self.pay(amount=amount, reference=key, claims=claims)
            return self.by_key[key]

    def pay(self, **fields):
        with self.lock:
            refunds = self.all[0]["refunds"]
            refunds.append({"id": f"re_{len(refunds)}", "status": "succeeded"} | fields)
            return refunds[-1]

    def check(self):
        return "it answers"


def sending(**changes):
    return type("Changed", (Sound,), {"changes": changes})


def paying(**changes):
    def pay(self, **fields):
        return Sound.pay(self, **fields | changes)

    return type("Changed", (Sound,), {"pay": pay})


class Unhealthy(Sound):
    def check(self):
        raise Unavailable


class FindsNothing(Sound):
    def finds(self, order, name):
        return False


class FindsByNumberOnly(Sound):
    def finds(self, order, name):
        return name == order["number"]


class FindsByIdOnly(Sound):
    def finds(self, order, name):
        return name == order["id"]


class StampsEachRead(Sound):
    def order(self, name):
        return (order := super().order(name)) and order | {"placed_at": ago(days=1)}


class EchoesAnyName(Sound):
    def order(self, name):
        return super().order(name) or self.all[0] | {"id": name}


class SearchesBySubstring(Sound):
    def finds(self, order, name):
        return name == order["id"] or name in order["number"]


class ChokesOnQuotes(Sound):
    def finds(self, order, name):
        if "'" in name:
            raise SyntaxError
        return super().finds(order, name)


class ListsEveryone(Sound):
    def orders(self, **_):
        return self.all


class ListsNobody(Sound):
    def orders(self, **_):
        return []


class ListsOldestFirst(Sound):
    def orders(self, **asked):
        return super().orders(**asked)[::-1]


class ListsBySubstring(Sound):
    def orders(self, *, customer_id=None, email=None):
        return [o for o in self.all if (customer_id or email) in o["customer"]["email"]]


class RefusesRefunds(Sound):
    def pay(self, **fields):
        raise Refused("no")


class HidesRefunds(Sound):
    def pay(self, **fields):
        return {"id": "re_0", "status": "succeeded"} | fields


class PaysInTwoParts(Sound):
    def pay(self, **fields):
        super().pay(**fields)
        return super().pay(**fields)


class LowersTheTotal(Sound):
    def pay(self, **fields):
        self.all[0]["total_paid"] = Decimal(self.all[0]["total_paid"]) - fields["amount"]
        return super().pay(**fields)


class ZeroesTheLine(Sound):
    def pay(self, **fields):
        self.all[0]["items"][0]["total"] = "0"
        return super().pay(**fields)


class IgnoresKeys(Sound):
    def refund(self, order, *, key, amount, claims, split):
        return self.pay(amount=amount, reference=key, claims=claims)


class KeysByOrder(Sound):
    def refund(self, order, *, key, **asked):
        return super().refund(order, key=next(iter(self.by_key), key), **asked)


class LooksThenPays(Sound):
    """Without a lock. From its third refund on, it dawdles until another call has looked too."""

    def __init__(self, **access):
        super().__init__(**access)
        self.both_looked = threading.Barrier(2)

    def refund(self, order, *, key, amount, claims, split):
        if key not in self.by_key:
            if len(self.by_key) >= 2:
                self.both_looked.wait(1)
            self.by_key[key] = self.pay(amount=amount, reference=key, claims=claims)
        return self.by_key[key]


SendsABadDate = sending(placed_at="yesterday")
SendsAnOddDelivery = sending(delivery={"status": "teleported"})
SendsAnOddRefund = sending(refunds=[{"id": "r", "amount": "1", "status": "maybe"}])
SendsARefundTwice = sending(refunds=[{"id": "r", "amount": "1", "status": "succeeded"}] * 2)
SendsTooManyRefunds = sending(refunds=[{"id": "r", "amount": "271", "status": "succeeded"}])
SendsAnOddStatus = sending(status="frobnicated")
SendsATimeInTheFuture = sending(delivery={"status": "delivered", "delivered_at": ago(days=-1)})
ForgetsADiscount = sending(total_paid="240.00")
ForgetsAPayment = sending(payments=[{"id": "a", "amount": "200"}])
ForgetsTheTax = sending(total_paid="288.90")
IgnoresTheSplit = sending(
    payments=[{"id": "a", "amount": "200", "refunded": "0"}, {"id": "b", "amount": "70", "refunded": "0"}]
)
PaysInCents = paying(amount="0.01")
PaysInDollars = paying(currency="USD")
FailsRefunds = paying(status="failed")
DropsReferences = paying(reference=None)
DropsClaims = paying(claims=None)


class Modest(IgnoresKeys):
    """It can do little, and says so."""

    key_lifetime_seconds = 0
    keeps_references = False

    def orders(self, **_):
        return None

    def pay(self, *, amount, **_):
        return super().pay(amount=amount)


class TakesNoSettings(Sound):
    def __init__(self):
        pass


class CannotRefund:
    def __init__(self, **access):
        pass


class HasNoLifetime(Sound):
    key_lifetime_seconds = None


class QuotesItsToken(Sound):
    def __init__(self, *, url, token, timeout):
        raise ValueError(token)
