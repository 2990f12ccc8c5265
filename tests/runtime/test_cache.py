import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

from tidyboost.runtime import cache
from tidyboost.runtime.warnings import caught_warnings


def test_an_item_is_built_once_however_many_threads_ask():
    fold_cache, built = cache.FoldCache(), []

    def ask(_):
        return fold_cache.get("key", lambda: built.append(1) or len(built), int)

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(ask, range(40))) == {1}


def test_the_shelves_used_longest_ago_are_dropped(monkeypatch):
    monkeypatch.setattr(cache, "CACHE_BYTES", 35)
    store, built = cache.Cache(), []
    for key in "abacbd":
        store.fold_cache(key).get("item", lambda key=key: built.append(key), lambda _: 10)
    for key in "bda":
        store.fold_cache(key).get("item", lambda key=key: built.append(key), lambda _: 10)
    assert "".join(built) == "abcda"


def test_each_thread_catches_its_own_warnings():
    together, before = threading.Barrier(3), (warnings.showwarning, list(warnings.filters))

    def work(number):
        with caught_warnings() as caught:
            together.wait()
            warnings.warn(str(number), stacklevel=1)
            together.wait()
        return caught

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(work, range(3))) == [["0"], ["1"], ["2"]]
    assert (warnings.showwarning, warnings.filters) == before


def test_rows_past_the_cap_still_have_their_matrix_built_once(monkeypatch):
    monkeypatch.setattr(cache, "CACHE_BYTES", 25)
    fold_cache, built = cache.FoldCache(), []
    for key in ["rows", *["matrix", "another"] * 2]:
        fold_cache.get(key, lambda key=key: built.append(key), lambda _: 100)
    assert built == ["rows", "matrix", "another", "another"]
