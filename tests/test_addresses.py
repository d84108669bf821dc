import re
from collections import Counter

from django.urls import URLResolver, get_resolver


def addresses(patterns, prefix=""):
    for each in patterns:
        address = prefix + str(each.pattern)
        yield from addresses(each.url_patterns, address) if isinstance(each, URLResolver) else [address]


def test_no_route_hides_another():
    counts = Counter(re.sub(r"<[^>]*>", "*", address) for address in addresses(get_resolver().url_patterns))
    assert len(counts) > 100
    assert [address for address, count in counts.items() if count > 1] == []
