"""The refine loop on its own: a model writes SQL, and a verifier runs it.

Run it with ANTHROPIC_API_KEY set. It makes at most three calls.
"""

import sqlite3
from contextlib import closing

import anthropic

from makegood.loop import Checker, Draft, Finding, Refined, StopPolicy, refine

ORDERS = [(1, 120, "paid"), (2, 200, "paid"), (3, 80, "cancelled")]
TASK = (
    "SQLite has the table orders(id, amount, status). Write a query for the total that customers have paid. "
    "Reply with the SQL alone, without markdown."
)


def verify(sql: str) -> list[Finding]:
    expected = sum(amount for _, amount, status in ORDERS if status == "paid")
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE orders(id, amount, status)")
        database.executemany("INSERT INTO orders VALUES (?, ?, ?)", ORDERS)
        # The query is a model's, so it may only read.
        reading = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION)
        database.set_authorizer(
            lambda action, *_: sqlite3.SQLITE_OK if action in reading else sqlite3.SQLITE_DENY
        )
        try:
            rows = database.execute(sql).fetchall()
        except sqlite3.Error as error:
            return [Finding(check="runs", message=f"It does not run: {error}.")]
    if rows == [(expected,)]:
        return []
    found = ", ".join(str(value) for row in rows for value in row)
    message = f"It gives {found}, not {expected}. A status is paid or cancelled; change only the filter."
    return [Finding(check="total", message=message, found=found, expected=str(expected))]


def solve(client: anthropic.Anthropic) -> Refined:
    def make(earlier: tuple[Draft, ...]) -> Draft:
        feedback = [
            f"Refused: {draft.text}\n{finding.message}" for draft in earlier for finding in draft.findings
        ]
        reply = client.messages.create(
            model="claude-haiku-5-5",
            max_tokens=1000,
            messages=[{"role": "user", "content": "\n\n".join([TASK, *feedback])}],
        )
        return Draft(text="".join(block.text for block in reply.content if block.type == "text"))

    return refine(make, [Checker("run", verify)], StopPolicy(max_rounds=3))


if __name__ == "__main__":
    for draft in solve(anthropic.Anthropic()).drafts:
        print(draft.text, "->", " ".join(finding.message for finding in draft.findings) or "passed")
