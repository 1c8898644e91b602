"""Orders as Shopify's schema describes them. Tests state every sum, so nothing here works one out."""

import itertools
from decimal import Decimal

from support.orders import ago

_SERIALS = itertools.count(5_000_000_001)
# The store keeps its books in another currency than any customer's, so a sum from the wrong side shows.
_SHOP_CURRENCY, _RATE = "SEK", 7
_SALES = {"PRODUCT": "ProductSale", "SHIPPING": "ShippingLineSale", "TIP": "TipSale", "DUTY": "DutySale"}
_AGREEMENTS = {"ORDER_EDIT": "OrderEditAgreement", "REFUND": "RefundAgreement", "RETURN": "ReturnAgreement"}


def node(kind, /, **fields):
    return {"__typename": kind, "id": f"gid://shopify/{kind}/{next(_SERIALS)}", **fields}


def number_of(record):
    return record["id"].rpartition("/")[2]


def customer():
    return node("Customer", firstName="Test", lastName="Customer")


class StoreOrder(dict):
    def __init__(self, name="#1044", currency="EUR", **fields):
        super().__init__(
            node("Order", name=name, presentmentCurrencyCode=currency, email="customer@example.com"),
            processedAt=ago(days=6),
            cancelledAt=None,
            customer=customer(),
            customerLocale="en-GB",
            taxesIncluded=False,
            displayFinancialStatus="PAID",
            displayFulfillmentStatus="UNFULFILLED",
            returnStatus="NO_RETURN",
            **{
                name: []
                for name in ("agreements", "disputes", "fulfillments", "refunds", "returns", "transactions")
            },
        )
        self.update(fields)
        self.lines = {}
        self.agree("ORDER")

    def money(self, amount):
        return {
            "presentmentMoney": {"amount": str(amount), "currencyCode": self["presentmentCurrencyCode"]},
            "shopMoney": {"amount": str(Decimal(amount) * _RATE), "currencyCode": _SHOP_CURRENCY},
        }

    def agree(self, reason):
        """Later sales belong to this agreement."""
        self["agreements"].append(node(_AGREEMENTS.get(reason, "OrderAgreement"), reason=reason, sales=[]))
        return self

    def charge(self, kind, total, tax="0", **fields):
        sale = node(_SALES.get(kind, "UnknownSale"), lineType=kind, actionType="ORDER", quantity=None)
        sums = {"totalAmount": self.money(total), "totalTaxAmount": self.money(tax)}
        self["agreements"][-1]["sales"].append(sale | sums | fields)
        return self

    def sell(self, sku, quantity, price, total, tax="0", **fields):
        """A negative quantity takes units off the order."""
        new = node("LineItem", sku=sku, name=sku.title(), originalUnitPriceSet=self.money(price))
        action = {"actionType": "RETURN" if quantity < 0 else "ORDER"} | fields
        return self.charge(
            "PRODUCT", total, tax, lineItem=self.lines.setdefault(sku, new), quantity=quantity, **action
        )

    def transact(self, kind, amount, gateway="shopify_payments", status="SUCCESS", parent=None):
        by_card = gateway == "shopify_payments" and parent is None
        transaction = node(
            "OrderTransaction",
            kind=kind,
            status=status,
            gateway=gateway,
            amountSet=self.money(amount),
            parentTransaction=parent,
            paymentDetails={"__typename": "CardPaymentDetails"} if by_card else None,
            errorCode=None,
        )
        self["transactions"].append(transaction)
        return transaction

    def pay(self, amount, gateway="shopify_payments"):
        self.transact("SALE", amount, gateway)
        return self

    def refund(self, *parts, note=None):
        """Each part is a parent transaction, an amount and a status."""
        made = [
            self.transact("REFUND", amount, parent["gateway"], status, parent)
            for parent, amount, status in parts
        ]
        self["refunds"].append(node("Refund", note=note, createdAt=ago(days=0), transactions=made))
        self["displayFinancialStatus"] = "PARTIALLY_REFUNDED"
        self.agree("REFUND")
        for _, amount, _ in parts:
            self.charge("ADJUSTMENT", -Decimal(amount), __typename="AdjustmentSale", actionType="RETURN")
        return self["refunds"][-1]

    def ship(self, units, shown="DELIVERED", *, rest_to_come=False, **fields):
        items = [
            node("FulfillmentLineItem", lineItem=self.lines[sku], quantity=n) for sku, n in units.items()
        ]
        parcel = node("Fulfillment", status="SUCCESS", displayStatus=shown, fulfillmentLineItems=items)
        times = {
            "estimatedDeliveryAt": ago(days=1),
            "deliveredAt": ago(days=2) if shown == "DELIVERED" else None,
        }
        self["fulfillments"].append(parcel | times | fields)
        self["displayFulfillmentStatus"] = "PARTIALLY_FULFILLED" if rest_to_come else "FULFILLED"
        return self

    def send_back(self, *parcels):
        """One return. Each parcel maps a SKU to what was done with each of its units."""

        def item(sku, done):
            dispositions = [{"type": kind, "quantity": 1} for kind in done]
            return {"fulfillmentLineItem": {"lineItem": self.lines[sku]}, "dispositions": dispositions}

        back = [
            node("ReverseFulfillmentOrder", lineItems=[item(*one) for one in parcel.items()])
            for parcel in parcels
        ]
        self["returns"].append(node("Return", reverseFulfillmentOrders=back))
        self["returnStatus"] = "IN_PROGRESS"
        return self


def basket(name="#1044", **fields):
    """A jacket of 60 less 20 and two mugs of 10, all less 10%, shipping of 5, and 20% tax on top: 70.80."""
    return (
        StoreOrder(name, **fields)
        .sell("jacket", 1, "60.0", "43.2", tax="7.2")
        .sell("mug", 2, "10.0", "21.6", tax="3.6")
        .charge("SHIPPING", "6.0", tax="1.0")
    )


def delivered(name="#1044", **fields):
    return basket(name, **fields).pay("70.8").ship({"jacket": 1, "mug": 2})
