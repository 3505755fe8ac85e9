import numpy as np
import pytest
from scipy import ndimage, sparse
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from skimage import measure, transform

from coopcut._numerics.components import label_components
from coopcut._numerics.filters import curvatures, diffuse, smooth
from coopcut._numerics.geodesic import Paths, _sweep
from coopcut._numerics.grid import Grid, pool, unpool
from coopcut._numerics.perceptron import Perceptron
from coopcut._shared.errors import InputError
from coopcut.boundary import EdgeModel
from coopcut.cut.edges import neighbour_regions
from coopcut.unary.appearance.histogram import Histogram
from coopcut.unary.appearance.mixture import Mixture

SHAPES = [(1, 13, 17), (6, 7, 9), (1, 1, 5), (1, 4, 1)]


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


@pytest.mark.parametrize("shape", SHAPES)
def test_smoothing_is_the_binomial_filter(shape):
    expected = noise(*shape)
    for axis in range(3):
        taps = np.array([1, 0, 4, 0, 6, 0, 4, 0, 1]) / 16
        expected = ndimage.correlate1d(expected, taps, axis, mode="nearest")
    np.testing.assert_allclose(smooth(noise(*shape), (2, 2, 2)), expected, atol=1e-6)


def test_curvatures_of_a_quadric_are_its_eigenvalues():
    _, y, x = np.indices((1, 9, 9)) - 4
    least, greatest, _ = curvatures(3 * y**2 + 2 * x * y - x**2, (0, 1, 1))[:, 0, 4, 4]
    np.testing.assert_allclose([least, greatest], np.linalg.eigvalsh([[6, 2], [2, -2]]), rtol=1e-5)


def test_pooling_and_unpooling_match_scikit_image():
    plane = noise(4, 6, 12)
    pooled = pool(plane, (2, 3, 4))
    np.testing.assert_allclose(pooled, transform.downscale_local_mean(plane, (2, 3, 4)), atol=1e-6)
    expected = transform.resize(pooled, plane.shape, order=1, mode="edge")
    window = np.s_[1:4, 2:6, 3:11]
    np.testing.assert_allclose(unpool(pooled, (2, 3, 4), window), expected[window], atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_geodesic_distance_equals_dijkstra(shape):
    paths, nodes = Paths(Grid(shape, (3, 1, 2))), np.arange(np.prod(shape)).reshape(shape)
    costs = paths.crossings(noise(*shape) + 0.01)
    graph = sparse.lil_array((nodes.size, nodes.size))
    for cost, offset in zip(costs, paths.offsets, strict=True):
        here, there = neighbour_regions(shape, offset)
        graph[nodes[here].ravel(), nodes[there].ravel()] = cost[here].ravel()
    expected = sparse.csgraph.dijkstra(graph.tocsr(), directed=False, indices=3).reshape(shape)
    distance = paths.distance(nodes == 3, costs)
    for _ in range(5):  # Paths through noise turn more often than one call follows.
        _sweep(distance, costs, paths.offsets)
    np.testing.assert_allclose(distance, expected, rtol=1e-5)


def test_diffusion_spreads_up_to_a_broken_link():
    plane, links = np.zeros((1, 5, 10), "f4"), np.full((3, 1, 5, 10), 0.9, "f4")
    plane[0, 2, 1], links[2, ..., 4] = 1, 0
    spread = diffuse(plane, links)
    assert (spread[..., :5] > 0).all()
    assert (spread[..., 5:] == 0).all()


def test_the_perceptron_learns_what_no_line_separates():
    points = noise(3, 4001)
    inside = (points[0] - 0.5) * (points[1] - 0.5) > 0
    options = {"hidden": [12, 8], "steps": 400, "rate": 0.03, "decay": 1e-4}
    classify = Perceptron.fit(points, inside, np.ones(4001), **options)
    assert ((classify(points) > 0) == inside).mean() > 0.95
    with pytest.raises(InputError, match="does not fit"):
        classify(points[:2])


def test_the_mixture_scores_as_scipy_does():
    mixture, points = Mixture.fit(noise(3, 500) ** 3), noise(3, 700)
    logs = []
    for mean, whitener, height in zip(*vars(mixture).values(), strict=True):
        normal = multivariate_normal(mean, np.linalg.inv(whitener.T @ whitener))
        logs.append(height + normal.logpdf(points.T) - normal.logpdf(mean))
    np.testing.assert_allclose(mixture.log_density(points), logsumexp(logs, axis=0), atol=2e-3)


@pytest.mark.parametrize("model", [Mixture, Histogram])
def test_an_appearance_is_a_density(model):
    cells = np.array(np.meshgrid(*[np.linspace(-0.25, 1.25, 400, dtype="f4")] * 2))
    density = np.exp(model.fit(0.3 + 0.4 * noise(2, 800)).log_density(cells))
    assert density.mean() * 1.5**2 == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("shape", SHAPES[:2])
def test_edges_follow_the_papers_formulas(shape):
    colors, centres = noise(2, *shape).round(0), noise(4, 2) - 0.5
    offsets, weights, groups = EdgeModel(0.3, centres, False).edges(colors, Grid(shape))
    for d, offset in enumerate(offsets):
        here, there = neighbour_regions(shape, offset)
        change = np.moveaxis(colors[:, *here] - colors[:, *there], 0, -1)
        squares = (change**2).sum(axis=-1)
        expected = 0.05 + 0.95 * np.exp(-squares / 0.6)
        np.testing.assert_allclose(weights[d][here] / weights.max(), expected, rtol=1e-3)
        for way, sign in enumerate((1, -1)):
            nearest = ((sign * change[..., None, :] - centres) ** 2).sum(axis=-1).argmin(axis=-1)
            np.testing.assert_array_equal(groups[way, d][here], (1 + nearest) * (squares > 0))


def test_spacing_weighs_an_edge_by_the_face_that_it_crosses():
    model = EdgeModel(1.0, np.zeros((1, 1), "f4"), False)
    _, weights, _ = model.edges(np.zeros((1, 3, 3, 3), "f4"), Grid((3, 3, 3), (4, 1, 1)))
    along_x, along_y, along_z = weights[:, 0, 0, 0]
    assert along_x == along_y == pytest.approx(4 * along_z, rel=1e-4)


@pytest.mark.parametrize("shape", [(1, 23, 31), (6, 7, 9), (4, 1, 5), (3, 5, 2)])
@pytest.mark.parametrize("corners", [True, False])
def test_components_are_numbered_as_scikit_image_numbers_them(shape, corners):
    plane = np.random.default_rng(0).integers(0, 4, shape, np.uint8)
    expected, count = measure.label(plane, return_num=True, connectivity=3 if corners else 1)
    numbers, found = label_components(plane, corners)
    np.testing.assert_array_equal(numbers, expected)
    assert found == count
