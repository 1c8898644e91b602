"""The order exports of shop systems. They describe orders, and none of their sums is one to pay."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

# A column that someone added may start like one of the export's, as "Shipping refund" does.
_ADDED = re.compile("refund|return|reason|damag|missing|goodwill|message|comment")


@dataclass(frozen=True)
class Export:
    """Headers are in lower case, with no space or punctuation.

    A header row is the export's if it has all the headers of one of `signs`. `fields` has the headers that
    may give each field, the best first. `own` are the export's other headers, with * after a prefix. Its
    columns of free text are not among them, so that their words are kept.
    """

    name: str
    signs: tuple[str, ...]
    fields: Mapping[str, str]
    own: str

    def owns(self, key: str) -> bool:
        headers = " ".join((self.own, *self.fields.values())).split()
        prefixes = tuple(header[:-1] for header in headers if header.endswith("*"))
        return key in headers or (key.startswith(prefixes) and not _ADDED.search(key))


SHOPIFY = Export(
    "Shopify's order export",
    ("name financialstatus", "name lineitemname", "financialstatus lineitemname"),
    {"order_id": "name", "items": "lineitemsku", "quantity": "lineitemquantity", "currency": "currency"},
    "id email phone financialstatus paidat fulfillmentstatus fulfilledat createdat cancelledat "
    "acceptsmarketing subtotal total duties discountcode discountamount refundedamount outstandingbalance "
    "noteattributes vendor employee location deviceid tags risklevel source receiptnumber nextpaymentdueat "
    "lineitem* billing* shipping* payment* tax*",
)
WOOCOMMERCE_ANALYTICS = Export(
    "WooCommerce's orders report",
    ("order# customertype itemssold",),
    {"order_id": "order#"},
    "date status customer customertype products itemssold coupons netsales nrevenue* attribution",
)
WOOCOMMERCE_WEBTOFFEE = Export(
    "a WooCommerce order export",
    ("orderid ordernumber shippingtotal", "orderid ordernumber customeruser"),
    {"order_id": "orderid", "currency": "ordercurrency"},
    "ordernumber orderdate paiddate status feetotal feetaxtotal feeitems cartdiscount orderdiscount "
    "discounttotal ordertotal ordersubtotal orderkey refundedtotal refunditems couponitems transactionid "
    "customerid customeruser customeremail customeripaddress customeruseragent wtimportkey ordernotes "
    "downloadpermissions lineitem* productitem* billing* shipping* payment* tax* meta*",
)
WOOCOMMERCE_ADVANCED = Export(
    "a WooCommerce order export",
    ("ordernumber orderstatus firstnamebilling", "ordernumber orderstatus ordertotalamount"),
    {
        "order_id": "ordernumber",
        "items": "sku",
        "quantity": "quantityrefund quantity",
        "currency": "currency",
    },
    "orderid orderstatus orderdate customeruserid item# itemname itemcost name productvariation imageurl "
    "couponcode couponsused cartdiscountamount discountamount discountamounttax ordersubtotalamount "
    "ordertaxamount ordershippingamount orderrefundamount ordertotalamount ordertotaltaxamount totalitems "
    "totalproducts orderlinetotalrefunded orderlinetotalrefund orderline* firstname* lastname* company* "
    "address* city* state* postcode* country* email* phone* paymentmethod* shippingmethod*",
)
AMAZON = Export(
    "Amazon's order report",
    ("amazonorderid purchasedate", "orderid orderitemid purchasedate"),
    {
        "order_id": "amazonorderid orderid",
        "items": "sku",
        "quantity": "quantitypurchased quantity",
        "currency": "currency",
    },
    "merchantorderid orderitemid purchasedate paymentsdate lastupdateddate reportingdate promisedate "
    "dayspastpromise orderstatus orderchannel saleschannel url productname asin itemstatus itemprice itemtax "
    "quantityshipped quantitytoship numberofitems promotionids purchaseordernumber pricedesignation "
    "recipientname originalorderid isbusinessorder isreplacementorder isexchangeorder isprime isiba "
    "itempromotion* fulfil* buyer* ship* bill* giftwrap* delivery* earliest* latest* vatexclusive* vergeof*",
)
_EXPORTS = (SHOPIFY, WOOCOMMERCE_ANALYTICS, WOOCOMMERCE_WEBTOFFEE, WOOCOMMERCE_ADVANCED, AMAZON)


def recognise(keys: Collection[str]) -> Export | None:
    present = set(keys)
    return next((one for one in _EXPORTS if any(present >= set(sign.split()) for sign in one.signs)), None)
