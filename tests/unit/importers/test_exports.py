"""The headers are those that each system writes. The orders are made up."""

import csv
import io

import pytest

from makegood.domain.errors import InvalidInput

ADDRESS = ("Name", "Street", "Address1", "Address2", "Company", "City", "Zip", "Province", "Country", "Phone")
SHOPIFY = (
    "Name,Email,Financial Status,Paid at,Fulfillment Status,Fulfilled at,Accepts Marketing,Currency,Subtotal,"
    "Shipping,Taxes,Total,Discount Code,Discount Amount,Shipping Method,Created at,Lineitem quantity,"
    "Lineitem name,Lineitem price,Lineitem compare at price,Lineitem sku,Lineitem requires shipping,"
    "Lineitem taxable,Lineitem fulfillment status,"
    + "".join(f"{kind} {part}," for kind in ("Billing", "Shipping") for part in ADDRESS)
    + "Notes,Note Attributes,Cancelled at,Payment Method,Payment Reference,Refunded Amount,Vendor,"
    "Outstanding Balance,Employee,Location,Device ID,Id,Tags,Risk Level,Source,Lineitem discount,"
    + "".join(f"Tax {n} Name,Tax {n} Value," for n in range(1, 6))
    + "Phone,Receipt Number,Duties,Billing Province Name,Shipping Province Name,Payment ID,"
    "Payment Terms Name,Next Payment Due At,Payment References"
)
WOO_REPORT = (
    "Date,Order #,Status,Customer,Customer type,Product(s),Items sold,Coupon(s),Net Sales,Attribution"
)
WOO_WEBTOFFEE = (
    "order_id,order_number,order_date,paid_date,status,shipping_total,shipping_tax_total,fee_total,"
    "fee_tax_total,tax_total,cart_discount,order_discount,discount_total,order_total,order_subtotal,"
    "order_currency,payment_method,payment_method_title,transaction_id,customer_ip_address,"
    "customer_user_agent,shipping_method,customer_id,customer_user,customer_email,billing_first_name,"
    "billing_last_name,billing_email,billing_phone,billing_address_1,billing_postcode,shipping_first_name,"
    "shipping_address_1,customer_note,wt_import_key,shipping_items,fee_items,tax_items,coupon_items,"
    "refund_items,order_notes,download_permissions,meta:wpml_language,line_item_1,line_item_2,"
    "Product Item 1 Name,Product Item 1 id,Product Item 1 SKU,Product Item 1 Quantity,Product Item 1 Total"
)
WOO_ADVANCED = (
    "Order Number,Order Status,Order Date,Customer Note,First Name (Billing),Last Name (Billing),"
    "Company (Billing),Address 1&2 (Billing),City (Billing),State Code (Billing),Postcode (Billing),"
    "Country Code (Billing),Email (Billing),Phone (Billing),First Name (Shipping),Item #,SKU,Name,"
    "Product Variation,Quantity,Quantity (- Refund),Item Cost,Order Line (w/o tax),Order Line Tax,"
    "Order Line Total,Order Line Total Refunded,Order Line Total (- Refund),Image URL,Coupon Code,"
    "Discount Amount,Discount Amount Tax,Payment Method Title,Coupons Used,Cart Discount Amount,"
    "Order Subtotal Amount,Order Tax Amount,Order Shipping Amount,Order Refund Amount,Order Total Amount,"
    "Order Total Tax Amount,Total items,Total products"
)
AMAZON_ORDERS = (
    "order-id,order-item-id,purchase-date,payments-date,buyer-email,buyer-name,buyer-phone-number,sku,"
    "product-name,quantity-purchased,currency,item-price,item-tax,shipping-price,shipping-tax,"
    "ship-service-level,recipient-name,ship-address-1,ship-address-2,ship-address-3,ship-city,ship-state,"
    "ship-postal-code,ship-country,ship-phone-number,item-promotion-discount,item-promotion-id,"
    "delivery-start-date,delivery-end-date,delivery-time-zone,delivery-Instructions,sales-channel"
)
AMAZON_ALL = (
    "amazon-order-id,merchant-order-id,purchase-date,last-updated-date,order-status,fulfillment-channel,"
    "sales-channel,order-channel,url,ship-service-level,product-name,sku,asin,item-status,quantity,currency,"
    "item-price,item-tax,shipping-price,shipping-tax,gift-wrap-price,gift-wrap-tax,item-promotion-discount,"
    "ship-promotion-discount,ship-city,ship-state,ship-postal-code,ship-country,promotion-ids,"
    "is-business-order,purchase-order-number,price-designation"
)
# The header, and its columns for the order, the item and the quantity.
WITH_LINES = [
    (SHOPIFY, "Name", "Lineitem sku", "Lineitem quantity"),
    (WOO_ADVANCED, "Order Number", "SKU", "Quantity (- Refund)"),
    (AMAZON_ORDERS, "order-id", "sku", "quantity-purchased"),
    (AMAZON_ALL, "amazon-order-id", "sku", "quantity"),
]


def table(header, *rows, rest=""):
    names, text = header.split(","), io.StringIO()
    writer = csv.DictWriter(text, names, rest, delimiter="\t" if "purchase-date" in names else ",")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def shopify(added, *rows):
    columns = ("Name", "Lineitem sku", "Lineitem quantity", "Currency", *added.split(","))
    return table(f"{SHOPIFY},{added}", *(dict(zip(columns, row, strict=True)) for row in rows))


def claims(jobs):
    return [(job.order_id, job.reason, *(f"{one.quantity} {one.id}" for one in job.items)) for job in jobs]


@pytest.mark.parametrize(
    ("header", "order"),
    [*(one[:2] for one in WITH_LINES), (WOO_REPORT, "Order #"), (WOO_WEBTOFFEE, "order_id")],
    ids=range(6),
)
def test_an_export_gives_the_jobs_of_a_plain_list_of_its_orders_and_none_of_its_details(jobs, header, order):
    notes = {name: "" for name in header.split(",") if name in ("Notes", "Customer Note", "customer_note")}
    export = table(header, *({order: name} | notes for name in ("1001", "1001", "1002")), rest="7")

    assert jobs(export, reason="late") == jobs("Order\n1001\n1002\n", reason="late")


@pytest.mark.parametrize(("header", "order", "sku", "quantity"), WITH_LINES, ids=range(4))
def test_a_reason_that_concerns_items_claims_each_line_with_its_sku_as_it_is(
    jobs, header, order, sku, quantity
):
    rows = [("1001", "Cups, pack x2", "3"), ("1001", "", ""), ("1001", "BOOT 42", "1")]
    export = table(header, *(dict(zip((order, sku, quantity), row, strict=True)) for row in rows))

    assert claims(jobs(export, reason="damaged")) == [
        ("1001", "damaged", "3 Cups, pack x2"),
        ("1001", "damaged", "1 BOOT 42"),
    ]


def test_columns_added_to_an_export_mark_the_rows_that_are_jobs(read):
    file = read(
        shopify(
            "Reason,Refund amount",
            ("#1", "hat", "1", "EUR", "", ""),
            ("#1", "mug", "2", "", "damaged", ""),
            ("#2", "hat", "1", "EUR", "goodwill", "5"),
            ("#2", "mug", "1", "", "", ""),
        )
    )
    damaged, goodwill = (row.request for row in file)

    assert claims([damaged, goodwill]) == [("#1", "damaged", "2 mug"), ("#2", "goodwill")]
    assert (str(goodwill.amount), goodwill.currency) == ("5.00", "EUR")
    assert 'Left out the rows with no reason or message: rows 2 "#1", 5 "#2".' in file.notes


def test_an_added_quantity_or_list_of_items_takes_the_place_of_what_was_bought(jobs, problem):
    def bought(added, cell):
        return shopify(added, ("#1", "mug", "3", "EUR", cell))

    assert claims(jobs(bought("Qty", "1"), reason="damaged")) == [("#1", "damaged", "1 mug")]
    assert claims(jobs(bought("Items", "hat"), reason="damaged")) == [("#1", "damaged", "1 hat")]
    assert 'no number in column "Qty"' in problem(bought("Qty", ""), reason="damaged")
    assert "might be the quantity" in problem(bought("Units returned", "1"), reason="damaged")


def test_an_added_column_that_starts_like_the_exports_own_is_still_asked_about(read):
    with pytest.raises(InvalidInput, match='"Shipping refund" might be meant as amount'):
        read(shopify("Shipping refund", ("#1", "mug", "1", "EUR", "5")), reason="late")


def test_an_exports_total_is_paid_only_if_it_is_named(jobs, problem):
    export = table(SHOPIFY, {"Name": "#1", "Total": "30.00", "Currency": "EUR", "Notes": "Ring twice"})
    (job,) = jobs(export, reason="goodwill", columns=["amount=Total"])

    assert (str(job.amount), job.currency, job.metadata) == ("30.00", "EUR", {"Notes": "Ring twice"})
    assert "needs an amount" in problem(export, reason="goodwill")


def test_a_quote_in_an_amazon_product_name_swallows_no_row(jobs):
    rows = ['111-1\t1\t2026\t"Best pan', "111-2\t2\t2026\tLid", '111-3\t3\t2026\tPan 12"']
    report = "\n".join(["order-id\torder-item-id\tpurchase-date\tproduct-name", *rows])

    assert [job.order_id for job in jobs(report, reason="late")] == ["111-1", "111-2", "111-3"]


def test_an_amazon_report_that_a_spreadsheet_saved_again_keeps_its_quoted_cells(jobs):
    report = table(f"{AMAZON_ORDERS},Message", {"order-id": "111-1", "Message": 'It "broke",\nat once'})

    assert [job.message for job in jobs(report)] == ['It "broke",\nat once']


def test_two_exports_pasted_together_are_one_table(jobs):
    both = table(SHOPIFY, {"Name": "#1"}) + table(SHOPIFY, {"Name": "#2"})

    assert [job.order_id for job in jobs(both, reason="late")] == ["#1", "#2"]
