"""What was paid for each part of an order, from Shopify's ledger of sales.

A sale has its total after every discount and with tax, and is never rewritten: an edit or a refund adds
sales of its own. Counting the purchase and its edits alone gives figures that no refund lowers.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal

from makegood.gateways.shops.shopify.paging import Record
from makegood.gateways.shops.shopify.queries import short_id

_BOUGHT = ("ORDER", "ORDER_EDIT")
_UNDONE = ("REFUND", "RETURN")
_CHARGES = {"DUTY": "Duties", "ADDITIONAL_FEE": "Additional fees", "FEE": "Fees", "ADJUSTMENT": "Adjustments"}
_ARRIVED = ("RESTOCKED", "NOT_RESTOCKED", "PROCESSING_REQUIRED")


def money(bag: Record) -> Decimal:
    """In the currency that the customer paid in."""
    return Decimal(bag["presentmentMoney"]["amount"])


def priced_parts(order: Record, faults: list[str]) -> Record:
    by_line, by_type = defaultdict(list), defaultdict(list)
    for sale in _bought(order, faults):
        if "lineItem" in sale:
            by_line[short_id(sale["lineItem"])].append(sale)
        else:
            by_type[sale["lineType"]].append(sale)

    included, returned = order["taxesIncluded"], _returned(order)
    lines = [_line(line_id, sales, included, returned[line_id]) for line_id, sales in by_line.items()]
    shipping, tip = by_type.pop("SHIPPING", []), by_type.pop("TIP", [])
    for kind, sales in by_type.items():
        if kind not in _CHARGES:
            faults.append(f"items: a charge of {_total(sales)} is of an unknown kind")
        lines.append(
            {"name": _CHARGES.get(kind), "quantity": 1, "unit_price": _total(sales), "total": _total(sales)}
        )
    # An edit can take a line off the order altogether.
    lines = [line for line in lines if line["total"] or (line["quantity"] and "id" in line)]
    if not lines:
        faults.append("items: Shopify shows no sales on the order")
    return {
        "items": lines,
        "tax_included": included,
        "discount": sum(line.get("discount", 0) for line in lines),
        "tax": sum(line.get("tax", 0) for line in lines) + _tax(shipping),
        "delivery_fee": _total(shipping) - (0 if included else _tax(shipping)),
        "delivery_tax": _tax(shipping),
        "tip": _total(tip),
    }


def _bought(order: Record, faults: list[str]) -> Iterable[Record]:
    for agreement in order["agreements"]:
        reason, sales = agreement["reason"], agreement["sales"]
        if reason in _BOUGHT:
            yield from sales
        elif reason not in _UNDONE:
            faults.append("items: the order was changed in a way that Shopify does not name")
        elif any("lineItem" in sale and sale["actionType"] == "ORDER" for sale in sales):
            faults.append("items: some were exchanged, so what was paid for each is unclear")


def _line(line_id: str, sales: list[Record], tax_included: bool, returned: int) -> Record:
    item, total, tax = sales[0]["lineItem"], _total(sales), _tax(sales)
    price = money(item["originalUnitPriceSet"])
    # An UPDATE changes the price of units that are already counted.
    quantity = sum(sale["quantity"] or 0 for sale in sales if sale["actionType"] != "UPDATE")
    return {
        "id": line_id,
        "sku": item["sku"],
        "name": item["name"],
        "quantity": quantity,
        "unit_price": price,
        "discount": max(Decimal(0), price * quantity + (0 if tax_included else tax) - total),
        "tax": tax,
        "total": total,
        "returned": returned,
    }


def _returned(order: Record) -> Counter[str]:
    """A unit counts once the shop has said what it did with it. A return that is only opened does not."""
    units: Counter[str] = Counter()
    for item in order["returnedItems"]:
        if sent := item["fulfillmentLineItem"]:
            arrived = (one["quantity"] for one in item["dispositions"] if one["type"] in _ARRIVED)
            units[short_id(sent["lineItem"])] += sum(arrived)
    return units


def _total(sales: list[Record]) -> Decimal:
    return sum((money(sale["totalAmount"]) for sale in sales), Decimal(0))


def _tax(sales: list[Record]) -> Decimal:
    return sum((money(sale["totalTaxAmount"]) for sale in sales), Decimal(0))
