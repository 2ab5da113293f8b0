"""The reader of numbers in text files, against Python's own."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from raygrad.io.parsing import words_of


@pytest.mark.parametrize("form", ["%r", "%.6f", "%.6e", "%.14E", "%.15e", "%+g", "%.15g", "%d."])
def test_numbers_round_as_in_python(form):
    random = np.random.default_rng(0)
    values = random.normal(size=20_000) * 10.0 ** random.integers(-30, 30, 20_000)
    words = [form % value for value in [0.0, -0.0, *values.tolist()]]
    assert words_of(words)[0].tobytes() == np.array([float(word) for word in words]).tobytes()


@settings(derandomize=True, max_examples=1000, database=None)
@given(st.lists(st.sampled_from([*"0019..eE+-- \t\xa0/\0", "nan", "inf", "e+0"]), max_size=9))
def test_any_line_is_read_or_refused_as_by_python(pieces):
    line = "".join(pieces)
    try:
        expected = [float(word) for word in line.split()]
    except ValueError:
        with pytest.raises(ValueError, match="expected numbers"):
            words_of(["1", line])
    else:
        values, counts = words_of(["1", line])
        assert_array_equal(values[:, 0], [1, *expected])
        assert counts.tolist() == [1, len(expected)]


def test_fields_that_are_left_out_are_nan():
    values, counts = words_of(["1 2/3 4//5", "", "-6/7/8 9// 1/"], 3)
    assert counts.tolist() == [3, 0, 3]
    expected = [[1, 0, 0], [2, 3, 0], [4, 0, 5], [-6, 7, 8], [9, 0, 0], [1, 0, 0]]
    assert_array_equal(values, np.where(expected, expected, np.nan))
