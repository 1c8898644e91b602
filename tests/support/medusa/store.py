"""What a Medusa shop's staff and customers do, over Medusa's own API."""

import json
from decimal import ROUND_HALF_UP, Decimal
from uuid import uuid4

import httpx2

from support.medusa.server import ADMIN

# By country. German prices hold their tax; American ones have it added.
REGIONS = {
    "de": {"currency": "eur", "tax_rate": 19, "tax_included": True, "delivery": 4.9},
    "us": {"currency": "usd", "tax_rate": 8.875, "tax_included": False, "delivery": 5},
}
PRICES = {"jacket": 80, "shirt": 40, "socks": 9.99, "chair": 30}
# A kit: each chair leaves the warehouse as these parts.
CHAIR_PARTS = {"seat": 1, "leg": 4}


class Store:
    """Sets an empty Medusa up as a shop. `key` is a secret API key, as its owner would make one."""

    def __init__(self, url):
        self.url = url
        self._client = httpx2.Client(base_url=url, timeout=90, trust_env=False)
        self._staff = _bearer(self._call("POST", "/auth/user/emailpass", ADMIN))
        self.key = self.make("api-keys", title="makegood", type="secret")["token"]
        channel = self.make("sales-channels", name="Web")["id"]
        public = self.make("api-keys", title="Web", type="publishable")
        self.post(f"api-keys/{public['id']}/sales-channels", add=[channel])
        self._client.headers["x-publishable-api-key"] = public["token"]
        self._regions = {country: self._add_region(country) for country in REGIONS}
        self._warehouse = self.make("stock-locations", name="Warehouse")["id"]
        self.post(f"stock-locations/{self._warehouse}/sales-channels", add=[channel])
        profile = self.make("shipping-profiles", name="Parcels", type="default")["id"]
        self._delivery = self._add_delivery(profile)
        self._products = {sku: self._add_product(sku, channel, profile) for sku in PRICES}
        jackets = {
            "attribute": "items.product.id",
            "operator": "in",
            "values": [self._products["jacket"]["id"]],
        }
        self._add_promotion("HALF-JACKET", 50, target_type="items", target_rules=[jackets])
        self._add_promotion("TENTH", 10, target_type="order")
        self._add_promotion("FREE-DELIVERY", 100, target_type="shipping_methods")

    def close(self):
        self._client.close()

    def get(self, path, **params):
        return self._call("GET", f"/admin/{path}", None, self._staff, params)

    def post(self, path, **body):
        return self._call("POST", f"/admin/{path}", body, self._staff)

    def delete(self, path):
        return self._call("DELETE", f"/admin/{path}", None, self._staff)

    def make(self, path, **body):
        (made,) = self.post(path, **body).values()
        return made

    def sign_up(self, email):
        """A customer with an account, to pass to `checkout`."""
        login = {"email": email, "password": "only-for-tests"}
        registered = _bearer(self._call("POST", "/auth/customer/emailpass/register", login))
        made = self._call("POST", "/store/customers", {"email": email}, registered)["customer"]
        return made | {"headers": _bearer(self._call("POST", "/auth/customer/emailpass", login))}

    def checkout(self, items, *, country="de", codes=(), email=None, customer=None, capture=True):
        """An order for `items`, which are quantities by SKU. With no `customer` it is a guest's."""

        def shop(path, **body):
            return self._call("POST", f"/store/{path}", body, customer and customer["headers"])

        cart = shop(
            "carts",
            region_id=self._regions[country],
            email=customer["email"] if customer else email or new_address(),
            shipping_address={"first_name": "Mia", "last_name": "Weber", "country_code": country},
            items=[{"variant_id": self.variant(sku), "quantity": count} for sku, count in items.items()],
        )["cart"]["id"]
        shop(f"carts/{cart}/shipping-methods", option_id=self._delivery)
        if codes:
            shop(f"carts/{cart}/promotions", promo_codes=list(codes))
        collection = shop("payment-collections", cart_id=cart)["payment_collection"]["id"]
        shop(f"payment-collections/{collection}/payment-sessions", provider_id="pp_system_default")
        order = Purchase(self, shop(f"carts/{cart}/complete")["order"]["id"], self._warehouse)
        if capture:
            self.post(f"payments/{order.payments()[0]['id']}/capture")
        return order

    def delivered(self, items, **how):
        order = self.checkout(items, **how)
        order.deliver(items)
        return order

    def variant(self, sku):
        return self._products[sku]["variants"][0]["id"]

    def _add_region(self, country):
        region = REGIONS[country]
        rate = {"name": "Tax", "code": "tax", "rate": region["tax_rate"]}
        self.post("tax-regions", country_code=country, provider_id="tp_system", default_tax_rate=rate)
        return self.make(
            "regions",
            name=country,
            countries=[country],
            currency_code=region["currency"],
            is_tax_inclusive=region["tax_included"],
            payment_providers=["pp_system_default"],
        )["id"]

    def _add_delivery(self, profile):
        warehouse = f"stock-locations/{self._warehouse}"
        self.post(f"{warehouse}/fulfillment-providers", add=["manual_manual"])
        self.post(f"{warehouse}/fulfillment-sets", name="Post", type="shipping")
        (post,) = self.get(warehouse, fields="*fulfillment_sets")["stock_location"]["fulfillment_sets"]
        countries = [{"type": "country", "country_code": country} for country in REGIONS]
        zones = self.make(f"fulfillment-sets/{post['id']}/service-zones", name="All", geo_zones=countries)
        return self.make(
            "shipping-options",
            name="Post",
            service_zone_id=zones["service_zones"][0]["id"],
            shipping_profile_id=profile,
            provider_id="manual_manual",
            price_type="flat",
            type={"label": "Post", "code": "post"},
            prices=[
                {"region_id": id_, "amount": REGIONS[at]["delivery"]} for at, id_ in self._regions.items()
            ],
        )["id"]

    def _add_product(self, sku, channel, profile):
        prices = [
            {"currency_code": REGIONS[at]["currency"], "amount": PRICES[sku], "rules": {"region_id": id_}}
            for at, id_ in self._regions.items()
        ]
        variant = {"title": "M", "sku": sku, "options": {"Size": "M"}, "prices": prices}
        if sku == "chair":
            variant["inventory_items"] = [
                {"inventory_item_id": self._add_stock(part), "required_quantity": count}
                for part, count in CHAIR_PARTS.items()
            ]
        return self.make(
            "products",
            title=sku.title(),
            status="published",
            options=[{"title": "Size", "values": ["M"]}],
            variants=[variant | {"manage_inventory": sku == "chair"}],
            sales_channels=[{"id": channel}],
            shipping_profile_id=profile,
        )

    def _add_stock(self, sku):
        levels = [{"location_id": self._warehouse, "stocked_quantity": 1000}]
        return self.make("inventory-items", sku=sku, title=sku, location_levels=levels)["id"]

    def _add_promotion(self, code, percent, **target):
        method = {"type": "percentage", "value": percent, "allocation": "across", **target}
        self.post("promotions", code=code, type="standard", status="active", application_method=method)

    def _call(self, method, path, body, headers=None, params=None):
        reply = self._client.request(method, path, json=body, headers=headers, params=params)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return json.loads(reply.content, parse_float=Decimal)


class Purchase:
    """One order. `bought` is Medusa's record of it at the checkout, and `lines` are that record's, by SKU."""

    def __init__(self, store, order_id, warehouse):
        self._store, self._warehouse = store, warehouse
        self.id = order_id
        self.bought = self.now()
        self.number = str(self.bought["display_id"])
        self.lines = {line["variant_sku"]: line for line in self.bought["items"]}

    def now(self):
        return self._store.get(f"orders/{self.id}", fields="+email")["order"]

    def payments(self):
        return [payment for one in self.now()["payment_collections"] for payment in one["payments"]]

    def refunded(self):
        """The amounts that Medusa itself says it refunded, oldest first."""
        refunds = [refund for payment in self.payments() for refund in payment["refunds"]]
        return [refund["amount"] for refund in sorted(refunds, key=lambda refund: refund["created_at"])]

    def pack(self, items):
        """The path of the new fulfilment."""
        before = {parcel["id"] for parcel in self.now()["fulfillments"]}
        self._store.post(
            f"orders/{self.id}/fulfillments", items=self._units(items), location_id=self._warehouse
        )
        (new,) = {parcel["id"] for parcel in self.now()["fulfillments"]} - before
        return f"orders/{self.id}/fulfillments/{new}"

    def ship(self, items):
        parcel = self.pack(items)
        self._store.post(f"{parcel}/shipments", items=self._units(items))
        return parcel

    def deliver(self, items):
        self._store.post(f"{self.ship(items)}/mark-as-delivered")

    def take_back(self, items, *, receive=True):
        opened = self._store.post("returns", order_id=self.id, location_id=self._warehouse)
        path = f"returns/{opened['return']['id']}"
        self._store.post(f"{path}/request-items", items=self._units(items))
        self._store.post(f"{path}/request")
        if receive:
            self._store.post(f"{path}/receive")
            self._store.post(f"{path}/receive-items", items=self._units(items))
            self._store.post(f"{path}/receive/confirm")

    def edit(self, *, add=None):
        """Opens an order edit. With `add`, it puts one unit of that SKU on the order and confirms."""
        self._store.post("order-edits", order_id=self.id)
        if add:
            path = f"order-edits/{self.id}"
            self._store.post(f"{path}/items", items=[{"variant_id": self._store.variant(add), "quantity": 1}])
            self._store.post(f"{path}/request")
            self._store.post(f"{path}/confirm")

    def pay_the_rest(self):
        owed = float(self.now()["summary"]["pending_difference"])
        unpaid = [one for one in self.now()["payment_collections"] if one["status"] == "not_paid"]
        collection = (
            unpaid[0] if unpaid else self._store.make("payment-collections", order_id=self.id, amount=owed)
        )
        self._store.post(f"payment-collections/{collection['id']}/mark-as-paid", order_id=self.id)

    def _units(self, items):
        return [{"id": self.lines[sku]["id"], "quantity": count} for sku, count in items.items()]


def new_address():
    return f"{uuid4().hex[:10]}@customer.example"


def _bearer(login):
    return {"Authorization": f"Bearer {login['token']}"}


def cents(amount):
    """One of Medusa's figures, as a card would be charged it."""
    return Decimal(amount).quantize(Decimal("0.01"), ROUND_HALF_UP)


def claim(order, reason, job_id="job", **units):
    """A job that names the order by its number, and items by their SKU."""
    items = [{"id": sku, "quantity": count} for sku, count in units.items()]
    return {"id": job_id, "order_id": order.number, "reason": reason, "items": items}
