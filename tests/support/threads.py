"""A customer who writes more than once."""

from itertools import count

from makegood.domain.mail import Mail
from makegood.operations.intake import submit
from support.orders import ago, dinner, line

ADDRESS = "mika@example.com"
PHOTO = [{"name": "kettle.jpg", "url": "https://files.example/kettle.jpg"}]


def goods(order_id, *lines, days_ago=3, **changes):
    lines = lines or (line("kettle", "40.00"), line("mug", "10.00", 2))
    total = sum(int(one["unit_price"][:-3]) * one["quantity"] for one in lines)
    fields = {"customer_id": "c-1", "customer": {"email": ADDRESS}, "placed_at": ago(days=days_ago)}
    money = {"currency": "USD", "items": list(lines), "delivery_fee": "0", "total_paid": f"{total}.00"}
    return dinner(order_id, **fields | money | changes)


def strangers(order_id):
    return goods(order_id, line("vase", "30.00"), customer_id="c-2", customer={"email": "other@example.com"})


class Talk:
    """Its jobs are m1, m2 and so on."""

    def __init__(self, world, **usual):
        self._world, self._usual, self._numbers = (
            world,
            {"thread": "t", "customer_id": "c-1"} | usual,
            count(1),
        )

    def send(self, message, mail=None, **changes):
        job = {"id": f"m{next(self._numbers)}", "message": message} | self._usual | changes
        request = submit.validate(self._world.service, job)
        self._world.service.jobs.add([request], "local", mail={request.id: mail} if mail else None)
        return request.id

    def say(self, message, **changes):
        return self._world.drive(self.send(message, **changes))


class ByMail(Talk):
    def __init__(self, world):
        super().__init__(world, customer_id=None, email=ADDRESS, reply_by="email")

    def send(self, message, mail=None, **changes):
        return super().send(message, mail or Mail(vouched=True), **changes)
