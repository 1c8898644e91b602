from decimal import Decimal

import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st

from makegood.domain.cost import HIDDEN_PROMPT_TOKENS, Usage, usd
from makegood.settings.config import Config

PRICES = Config().prices


@pytest.mark.parametrize("model", ["claude-haiku-5-5", "claude-sonnet-5-5", "claude-opus-5-5"])
@pytest.mark.parametrize("prompt", [1234, 150_000])
def test_prices_agree_with_an_independent_table(model, prompt):
    ours = PRICES.cost(model, Usage(input=prompt, output=567, cache_write_5m=89, cache_read=1001))
    used = genai_prices.Usage(
        input_tokens=prompt + 1090, output_tokens=567, cache_write_tokens=89, cache_read_tokens=1001
    )

    assert usd(ours) == genai_prices.calc_price(used, model, provider_id="anthropic").total_price


def test_one_token_is_not_rounded_away():
    assert usd(PRICES.cost("claude-haiku-5-5", Usage(cache_write_5m=1, region="us"))) == Decimal(
        "0.0000001375"
    )


@given(st.sampled_from(sorted(PRICES.models)), st.integers(0, 200_000), st.data())
def test_no_usage_that_a_request_allows_costs_more_than_its_worst_case(model, size, data):
    prompt = data.draw(st.integers(0, size + HIDDEN_PROMPT_TOKENS))
    written = data.draw(st.integers(0, prompt))
    read = data.draw(st.integers(0, prompt - written))
    usage = Usage(
        input=prompt - written - read, cache_write_5m=written, cache_read=read, output=1200, region="us"
    )

    assert PRICES.cost(model, usage) <= PRICES.worst_case(model, size, 1200)
