import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heritrixpy.util.percentiles import percentiles


@given(st.lists(st.integers(0, 30), min_size=2, max_size=40))
def test_percentiles_are_the_exact_ones(values):
    counted = [(value, values.count(value)) for value in sorted(set(values))]
    exact = [min(values), *statistics.quantiles(values, n=100, method="inclusive"), max(values)]
    assert percentiles(counted, len(values), range(101)) == pytest.approx(exact)
