import re

from support.readme import follow


def test_following_the_readme_refunds_the_jacket_in_medusa_at_what_it_cost(store, tmp_path):
    order = store.delivered({"jacket": 1, "shirt": 1}, codes=["HALF-JACKET"])
    ours = {"https://shop.example": store.url, "your-token": store.key, "1002": order.number}

    doctor, example, _ = follow(tmp_path, ours)

    assert order.refunded() == [order.lines["jacket"]["total"]] == [40], example
    assert re.search(r"^ok +shop +.*Medusa accepts the key", doctor, re.MULTILINE)
    assert re.search(r"Jacket \(M\).*\b40\.00", doctor), doctor
    assert re.fullmatch(rf"refunded .*€40\.00 for order {order.number}\b.*\n", example, re.DOTALL)
