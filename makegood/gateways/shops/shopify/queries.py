"""The GraphQL documents.

Shopify refuses a query that could cost over 1,000 points. An object costs one, and a connection multiplies
what it holds by its page size, so nested pages are small and the rest is fetched by `more`.
"""

from dataclasses import dataclass

_PAGE_INFO = "pageInfo { hasNextPage endCursor }"
_MONEY = "{ presentmentMoney { amount currencyCode } }"


@dataclass(frozen=True)
class Connection:
    """A paged field of the type `owner`, with the sizes of its first page and of later ones."""

    owner: str
    field: str
    selection: str
    first: int
    later: int

    def __str__(self) -> str:
        return self._page(f"first: {self.first}")

    @property
    def later_page(self) -> str:
        return self._page(f"first: {self.later}, after: $after")

    @property
    def more(self) -> str:
        return f"""query More($id: ID!, $after: String) {{
          node(id: $id) {{ ... on {self.owner} {{ {self.later_page} }} }}
        }}"""

    def _page(self, arguments: str) -> str:
        return f"{self.field}({arguments}) {{ nodes {{ {self.selection} }} {_PAGE_INFO} }}"


_LINE = f"lineItem {{ id name sku originalUnitPriceSet {_MONEY} }}"
SALES = Connection(
    "SalesAgreement",
    "sales",
    f"""actionType lineType quantity totalAmount {_MONEY} totalTaxAmount {_MONEY}
    ... on ProductSale {{ {_LINE} }} ... on GiftCardSale {{ {_LINE} }}""",
    first=10,
    later=50,
)
_AGREEMENTS = (
    f"agreements(first: 4, after: $after) {{ edges {{ cursor node {{ id reason {SALES} }} }} {_PAGE_INFO} }}"
)
MORE_AGREEMENTS = f"query MoreAgreements($id: ID!, $after: String) {{ order(id: $id) {{ {_AGREEMENTS} }} }}"
# An agreement cannot be fetched by its id, only as the one after another's cursor.
MORE_SALES = f"""query MoreSales($id: ID!, $previous: String, $after: String) {{
  order(id: $id) {{ agreements(first: 1, after: $previous) {{ nodes {{ id {SALES.later_page} }} }} }}
}}"""

_TRANSACTION = f"id kind status errorCode amountSet {_MONEY}"
REFUND_TRANSACTIONS = Connection("Refund", "transactions", _TRANSACTION, first=5, later=50)
_REFUND = f"id note createdAt {REFUND_TRANSACTIONS}"
PARCEL_ITEMS = Connection(
    "Fulfillment", "fulfillmentLineItems", "quantity lineItem { id }", first=20, later=100
)

RETURNED_ITEMS = Connection(
    "ReverseFulfillmentOrder",
    "lineItems",
    "fulfillmentLineItem { lineItem { id } } dispositions { type quantity }",
    first=10,
    later=100,
)
RETURN_PARCELS = Connection("Return", "reverseFulfillmentOrders", f"id {RETURNED_ITEMS}", first=2, later=5)
RETURNS = Connection("Order", "returns", f"id {RETURN_PARCELS}", first=3, later=3)

ORDER = f"""query Order($id: ID!, $after: String) {{
  order(id: $id) {{
    id name email processedAt cancelledAt customerLocale presentmentCurrencyCode taxesIncluded
    displayFinancialStatus displayFulfillmentStatus returnStatus
    customer {{ id firstName lastName }}
    disputes {{ status }}
    transactions {{ {_TRANSACTION} gateway parentTransaction {{ id }} paymentDetails {{ __typename }} }}
    refunds {{ {_REFUND} }}
    fulfillments {{ id status displayStatus estimatedDeliveryAt deliveredAt {PARCEL_ITEMS} }}
    {_AGREEMENTS}
  }}
}}"""

SEARCH = f"""query Search($search: String!, $after: String) {{
  orders(first: 25, after: $after, query: $search, sortKey: PROCESSED_AT, reverse: true) {{
    nodes {{ id name email customer {{ id }} }} {_PAGE_INFO}
  }}
}}"""

GATEWAYS = "query Gateways($id: ID!) { order(id: $id) { transactions { id gateway } } }"

REFUND = f"""mutation Refund($input: RefundInput!, $key: String!) {{
  refundCreate(input: $input) @idempotent(key: $key) {{ refund {{ {_REFUND} }} userErrors {{ message }} }}
}}"""

ACCESS = "query Access { shop { name } currentAppInstallation { accessScopes { handle } } }"


def phrase(text: str) -> str:
    """Text as one value of Shopify's search syntax."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def global_id(kind: str, number: str) -> str:
    return f"gid://shopify/{kind}/{number}"


def short_id(record: dict[str, str]) -> str:
    """The number that Shopify's admin pages and webhooks show."""
    return record["id"].rpartition("/")[2]
