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


def test_a_nul_in_an_address_never_reaches_the_database(admin, client_of, django_assert_num_queries):
    client = client_of(admin)
    with django_assert_num_queries(0):
        assert client.get("/studies/a%00b/").status_code == 404
