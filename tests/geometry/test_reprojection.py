import numpy as np

from unhaze.geometry.reprojection import fill_from_behind, reproject

NAN = np.nan


def test_the_nearest_surface_wins_and_holes_fill_from_behind():
    landed = reproject(np.float32([[1, 1, 1, 1, 3, 3, 1, 1, 1]]))
    np.testing.assert_array_equal(landed, [[1, 3, 3, NAN, NAN, 1, 1, 1, NAN]])
    assert fill_from_behind(landed).tolist() == [[1, 3, 3, 1, 1, 1, 1, 1, 1]]
    assert np.isnan(fill_from_behind(landed, to_the_edges=False)).sum() == 1
