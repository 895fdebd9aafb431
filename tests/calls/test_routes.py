"""Route choice, on a fake clock and fake callables."""

from types import SimpleNamespace

import pytest

from tf_util.calls import routes


@pytest.mark.parametrize(
    ("pool_seconds", "inline_seconds", "chosen", "ever_inline"),
    [(2e-4, 2e-5, "inline", True), (3e-3, 5e-3, "pool", True), (0.1, 0.01, "pool", False)],
)
def test_the_quicker_route_wins_and_heavy_calls_never_leave_the_pool(
    monkeypatch, pool_seconds, inline_seconds, chosen, ever_inline
):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(routes, "time", SimpleNamespace(perf_counter=lambda: clock.now))

    def make_callable(feeds, fetches, targets, on_calling_thread):
        def call():
            clock.now += inline_seconds if on_calling_thread else pool_seconds
            return "inline" if on_calling_thread else "pool"

        return call

    native = SimpleNamespace(has_timeout=False, has_one_thread=False, make_callable=make_callable)
    fetches = SimpleNamespace(tensors=[], targets=["op"], needed_ops=list)
    table = routes.Routes(native, SimpleNamespace(tensors=[]), fetches)
    taken = [table[3]() for _ in range(40)]
    assert taken[-10:] == [chosen] * 10
    assert ("inline" in taken) == ever_inline
    assert table[12]() == "pool"  # Larger data is judged afresh.
