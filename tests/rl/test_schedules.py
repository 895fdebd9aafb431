import numpy as np
import pytest

import tf_util as U

ENDPOINTS = [(0, 1.0), (10, 0.1)]


def hold_left(left, right, alpha):
    return left


def test_linear_interpolation_in_both_spellings():
    assert U.linear_interpolation(l=2, r=6, alpha=0.25) == 3
    assert U.linear_interpolation(left=2, right=6, alpha=0.25) == 3


def test_values_match_numpy():
    times, values = [-5, 0, 10, 100], [3.0, 1.0, 0.1, 0.5]
    schedule, queries = U.PiecewiseSchedule(zip(times, values)), np.linspace(-5, 100, 43)
    actual = [schedule.value(t) for t in queries]
    np.testing.assert_allclose(actual, np.interp(queries, times, values))


@pytest.mark.parametrize("outside_value", [None, 7])
def test_the_last_endpoint_is_inside(outside_value):
    assert U.PiecewiseSchedule(ENDPOINTS, outside_value=outside_value).value(10) == 0.1


def test_equal_times_make_a_jump():
    schedule = U.PiecewiseSchedule([(0, 0), (2, 2), (2, 8), (4, 10)])
    assert [schedule.value(step=t) for t in range(5)] == [0, 1, 8, 9, 10]


@pytest.mark.parametrize(
    ("args", "kwargs", "middle"),
    [
        ([0], {}, 0.55),
        ([], {"outside_value": 0}, 0.55),
        ([hold_left, 0], {}, 1),
        ([hold_left], {"outside_value": 0}, 1),
        ([], {"interpolation": hold_left, "outside_value": 0}, 1),
    ],
)
def test_the_second_argument_is_an_interpolation_or_the_outside_value(args, kwargs, middle):
    schedule = U.PiecewiseSchedule(ENDPOINTS, *args, **kwargs)
    assert [schedule.value(t) for t in (-1, 5, 11)] == pytest.approx([0, middle, 0])


@pytest.mark.parametrize("t", [-1, 10.5, float("nan")])
def test_outside_is_an_error_without_an_outside_value(t):
    with pytest.raises(AssertionError, match="outside_value"):
        U.PiecewiseSchedule(ENDPOINTS, None).value(t)


def test_bad_arguments_are_explained():
    with pytest.raises(AssertionError, match="Sort `endpoints`"):
        U.PiecewiseSchedule(ENDPOINTS[::-1])
    with pytest.raises(U.ArgumentError, match="pairs"):
        U.PiecewiseSchedule([1.0, 0.1])
    with pytest.raises(TypeError, match="twice"):
        U.PiecewiseSchedule(ENDPOINTS, 1, outside_value=2)
