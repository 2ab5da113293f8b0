"""The extension module's own checks of the memory that it is given to write."""

import numpy as np
import pytest

from raygrad import _core
from raygrad._operation import OPERATIONS

NORMALS = OPERATIONS["vertex_normals"]
INPUTS = (
    np.arange(12.0).reshape(4, 3) ** 2,
    np.array([[0, 1, 2], [1, 2, 3], [2, 3, 0], [0, 1, 3]], np.int32),
)


def run(pass_, derivatives, wanted, given=None, workspace=None):
    out = given and tuple(map(given.get, range(len(NORMALS.arrays))))
    inputs = (*INPUTS, None, run(0, (), 0b1000)[3]) if pass_ else INPUTS
    arguments = (None, 0, 0, (0, 0), inputs, derivatives, wanted, None, None, out, workspace)
    return _core.run(NORMALS.number, pass_, *arguments)


def test_any_pass_writes_where_it_is_told():
    normals, gradient, workspace = np.empty((4, 3)), np.empty((4, 3)), np.empty(1 << 16, np.uint8)
    results = run(0, (), 0b1100, {2: normals}, workspace)
    assert results[2] is normals
    for got, expected in zip(results, run(0, (), 0b1100), strict=True):
        assert np.array_equal(got, expected)
    assert run(1, (None, None, normals), 1, {0: gradient}, workspace)[0] is gradient
    assert np.array_equal(gradient, run(1, (None, None, normals), 1)[0])


def test_unfit_memory_is_refused():
    normals = np.zeros((4, 3))
    with pytest.raises(ValueError, match="normals must be a writable, contiguous"):
        run(0, (), 0b100, {2: normals.T})
    with pytest.raises(ValueError, match=r"needs a workspace of \d+ bytes, but has 1"):
        run(0, (), 0b100, {2: normals}, np.empty(1, np.uint8))
    with pytest.raises(ValueError, match="workspace overlaps that of normals"):
        run(0, (), 0b100, {2: normals}, normals.reshape(-1).view(np.uint8))
    assert not normals.any()


def test_the_table_says_when_rows_are_independent():
    project, rays, knn, penetrate = (
        OPERATIONS[name] for name in ("camera_project", "camera_rays", "knn", "penetrate")
    )
    one = ((4, 4), (4,), None, None)
    assert project.has_independent_rows((*one, (9, 3)), ())
    assert not project.has_independent_rows(((1, 4, 4), *one[1:], (9, 3)), ())
    assert not project.has_independent_rows((*one[:3], (2,), (9, 3)), ())
    assert rays.has_independent_rows((*one, (9, 2)), ())
    assert not rays.has_independent_rows((*one, None), ())
    assert knn.has_independent_rows(((9, 3),), (2, False))
    assert not knn.has_independent_rows(((9, 3),), (2, True))
    assert not knn.has_independent_rows(((9, 3), None, (3,)), (2, False))
    ends = ((9, 3), (9, 3))
    assert penetrate.has_independent_rows(ends, (2, 0, False), penetrate.with_rows)
    assert not penetrate.has_independent_rows(ends, (2, 0, True), penetrate.with_rows)
    assert not penetrate.has_independent_rows(ends, (2, 0, False))
    assert not OPERATIONS["sample_secondary_edges"].has_independent_rows(((9, 3),), (4, 0, 0))


@pytest.mark.parametrize(
    "columns",
    [
        [],
        [np.zeros(4), np.zeros(3)],
        [np.zeros(4), np.zeros(4, np.float32)],
        [np.zeros(4), np.zeros(8)[::2]],
        [np.zeros(4), None],
        [np.zeros(4, np.int32)] * 2,
        [np.zeros(4)] * 17,
    ],
)
def test_columns_that_do_not_fit_their_rows_are_refused(columns):
    with pytest.raises(ValueError, match="expected columns"):
        _core.join_columns(columns, 4)
    with pytest.raises(ValueError, match="expected rows"):
        _core.split_rows(np.ones((4, len(columns))), columns)
