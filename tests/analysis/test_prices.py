"""Each provider's cache, against cases that were worked by hand."""

import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from demo.analysis.cost.bills import Bills
from demo.analysis.cost.caching import Prefix, shared_prefix
from demo.analysis.cost.prices import PRICED_MODELS, Prices, assumptions
from demo.cli import main
from demo.models.call import Call


def prompt(*sizes, start=0):
    """Messages, each with its tokens. Two with the same number and size are the same message."""
    return [
        ((HumanMessage, AIMessage)[n % 2](f"{n}."), size) for n, size in enumerate(sizes, start)
    ]


def calls_of(*prompts, model="local", **more):
    return [
        Call(
            purpose="answer",
            model=model,
            messages=[message for message, _ in counted],
            message_tokens=[tokens for _, tokens in counted],
            tokenizer="x",
            prompt_tokens=sum(tokens for _, tokens in counted),
            reply_tokens=100,
            **more,
        )
        for counted in prompts
    ]


def shared(*prompts):
    before, now = calls_of(*prompts)
    return shared_prefix(before.messages, now.messages, now.message_tokens)


def billed(model, calls, with_cache=True):
    """For each call: its cached tokens, and its price in millionths of a dollar."""
    bills = map(Prices(model, with_cache).bill_call, calls, [None, *calls])
    return [(bill.cached_tokens, round(bill.usd * 1e6, 2)) for bill in bills]


BUFFER = [prompt(1000), prompt(1000, 100, 200), prompt(1000, 100, 200, 100, 3600)]
BUFFER.append(prompt(1000, 100, 200, 100, 3600, 100, 100))  # 1,000, 1,300, 5,000 and 5,200 tokens


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (  # 0.75 fresh, 0.075 cached, 4.5 a reply's token; in blocks of 2,048
            "gpt-5.4-mini",
            [
                (0, 750 + 450),
                (0, 975 + 450),
                (0, 3750 + 450),
                (4096, 307.2 + 1104 * 0.75 + 450),
            ],
        ),
        (  # 2 fresh, 0.1 cached, 2.5 written, 10 a reply's token; from 1,024
            "gpt-6.2-sol",
            [
                (0, 2000 + 1000),
                (0, 1300 * 2.5 + 1000),
                (1300, 130 + 3700 * 2.5 + 1000),
                (5000, 500 + 200 * 2.5 + 1000),
            ],
        ),
        (  # the same prices, from 512
            "claude-sonnet-5-5",
            [
                (0, 1000 * 2.5 + 1000),
                (1000, 100 + 300 * 2.5 + 1000),
                (1300, 130 + 3700 * 2.5 + 1000),
                (5000, 500 + 200 * 2.5 + 1000),
            ],
        ),
        (  # 1 fresh, 0.1 cached, 1.25 written, 5 a reply's token; from 4,096
            "claude-haiku-4-5",
            [(0, 1500), (0, 1800), (0, 5000 * 1.25 + 500), (5000, 500 + 250 + 500)],
        ),
        (  # 0.3 fresh, 0.03 cached, 2.5 a reply's token; from 2,048
            "gemini-2.5-flash",
            [(0, 300 + 250), (0, 390 + 250), (0, 1500 + 250), (5000, 150 + 60 + 250)],
        ),
        ("gpt-4", [(0, 30 * tokens + 6000) for tokens in (1000, 1300, 5000, 5200)]),  # no cache
    ],
)
def test_a_buffer_is_billed_as_worked_by_hand(model, expected):
    assert billed(model, calls_of(*BUFFER)) == expected


def test_a_start_is_cached_up_to_a_breakpoint_only_where_the_provider_needs_one():
    system = [(SystemMessage("Be brief."), 1100)]
    before = system + prompt(3000, 100, 50)
    now = system + prompt(3000, 100) + prompt(70, start=4)  # they part at the last message
    assert shared(before, now) == Prefix(4200, 1100)
    models = ["gpt-5.4-mini", "gemini-3.8-flash", "gpt-6-luna", "claude-haiku-5-5"]
    cached = [billed(model, calls_of(before, now))[1][0] for model in models]
    assert cached == [4096, 4200, 1100, 1100]


def test_a_sliding_window_gets_no_discount_and_may_pay_to_write():
    calls = calls_of(prompt(1000, 500, 500), prompt(500, 1000, 500, start=2))
    assert billed("gpt-5.4-mini", calls) == billed("gpt-5.4-mini", calls, with_cache=False)
    assert billed("claude-sonnet-5-5", calls)[1] == (0, 2000 * 2.5 + 1000)
    assert billed("claude-sonnet-5-5", calls, with_cache=False)[1] == (0, 2000 * 2 + 1000)


def test_a_summary_that_grows_at_its_end_keeps_its_start():
    before, now = ([(HumanMessage("a" * 300 + end), 2000)] for end in ("b", "c" * 100))
    assert shared(before, now) == Prefix(1500, 0)


def test_a_long_prompt_has_its_tiers_price_as_genai_prices_gives_it():
    from genai_prices import Usage, calc_price

    for tokens in (100_000, 100_001, 272_000, 272_001):
        for model in ("gpt-6-luna", "claude-haiku-5-5"):
            listed = calc_price(Usage(input_tokens=tokens, output_tokens=7), model).total_price
            bill = Prices(model, with_cache=False).bill(tokens, 7, Prefix())
            assert bill.usd == pytest.approx(float(listed))


def test_the_providers_own_count_is_used_for_its_own_model_only():
    missed = calls_of(*BUFFER, model="gpt-5.4-mini", cache_reported=True)
    assert [cached for cached, _ in billed("gpt-5.4-mini", missed)] == [0, 0, 0, 0]
    assert billed("gpt-4o", missed)[3][0] == 4096
    [hit] = calls_of(BUFFER[1], model="gpt-5.4-mini", cached_tokens=1152)
    assert billed("gpt-5.4-mini", [hit]) == [(1152, 86.4 + 148 * 0.75 + 450)]
    assert billed("gpt-5.4-mini", [hit], with_cache=False) == [(0, 975 + 450)]


def test_a_count_that_comes_over_the_wire_is_billed(server, chat, say):
    server.usage["prompt_tokens_details"] = {"cached_tokens": 8}
    [call] = say("Hello")[0].calls
    assert Bills(chat.experiment, Prices("gpt-4o-mini")).of([call]).cached_tokens == 8


def test_a_model_with_no_known_rule_has_list_prices_and_says_so():
    calls = calls_of(*BUFFER)
    assert billed("deepseek-chat", calls) == billed("deepseek-chat", calls, with_cache=False)
    assert "no caching rule" in assumptions(Prices("deepseek-chat"), "en")


def test_only_a_rule_that_the_provider_does_not_state_is_called_assumed():
    assert "GPT-5.5's rule" not in assumptions(Prices("gpt-5.5"), "en")
    assert Prices("gpt-5.5").rule.block == 2048 and Prices("gpt-4o").rule.is_assumed
    assert not Prices(PRICED_MODELS[0]).rule.is_assumed


def test_sweep_adds_prices_only_when_asked(tmp_path, capsys):
    said = "".join(f"Human: {n} {'word ' * 1100}\nAI: Fine\n" for n in range(6))
    (path := tmp_path / "chat.txt").write_text(said)
    command = ["sweep", str(path), "--json", "--memory", "buffer", "--memory", "window:k=3"]
    assert main(command) == 0 and "usd" not in capsys.readouterr().out
    assert main([*command, "--prices", "gpt-5.4-mini"]) == 0
    printed = capsys.readouterr()
    buffer, window = map(json.loads, printed.out.splitlines())
    assert buffer["usd"] < window["usd"] < window["usd_uncached"] < buffer["usd_uncached"]
    saved = buffer["cached_tokens"] * (0.75 - 0.075) / 1e6
    assert buffer["usd_uncached"] - buffer["usd"] == pytest.approx(saved)
    assert "assumes GPT-5.5's rule: whole blocks of 2,048" in printed.err
    assert main([*command, "--prices", "no-such-model"]) == 2
    assert "gpt-5.4-mini" in capsys.readouterr().err
