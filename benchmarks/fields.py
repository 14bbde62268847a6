"""Data of known dimension from other fields. The set is frozen: nothing is fitted or tuned on it.

Each maker takes a generator and a number of items. An attractor's dimension is its published Kaplan–Yorke
dimension (Sprott, Chaos and Time-Series Analysis, 2003).
"""

import numpy as np
from numpy import cos, exp, pi, sin
from scipy.signal import convolve, lfilter
from scipy.spatial.transform import Rotation
from scipy.special import expit, softmax
from scipy.stats import levy_stable

FIELDS = {}  # by name: the field, the dimension and the maker
_Y, _X = np.mgrid[-1:1:24j, -1:1:24j].reshape(2, -1)


def _known(field, dimension):
    def register(make):
        FIELDS[make.__name__.strip("_").replace("_", " ")] = field, dimension, make
        return make

    return register


def field_set(name, n=2500, seed=0):
    return np.asarray(FIELDS[name][2](np.random.default_rng(seed), n), float).reshape(n, -1)


def _uniform(rng, n, *spans):
    return [rng.uniform(low, high, (n, 1)) for low, high in spans]


def _solve(slope, state, step, steps, every):
    """Integrate by the midpoint rule, and stack every so many states along a new first axis."""
    states = []
    for number in range(steps):
        state = state + step * slope(state + step / 2 * slope(state))
        if number % every == 0:
            states.append(state)
    return np.array(states)


def _orbit(step, state, n):
    states = [state := step(*state) for _ in range(n + 500)]
    return np.array(states[500:])


@_known("scenes", 4)
def _lit_ball(rng, n):
    x, y, left, up = _uniform(rng, n, (-0.3, 0.3), (-0.3, 0.3), (-1, 1), (-1, 1))
    u, v = (_X - x) / 0.6, (_Y - y) / 0.6
    height = np.sqrt(np.logaddexp(0, 8 * (1 - u**2 - v**2)) / 8)
    return expit(10 * (1 - np.hypot(u, v))) * np.logaddexp(0, 4 * (left * u + up * v + height)) / 4


@_known("scenes", 4)
def _lit_ball_with_shot_noise(rng, n):
    return rng.poisson(200 * _lit_ball(rng, n))


@_known("scenes", 4)
def _rectangle(rng, n):
    x, y, angle, size = _uniform(rng, n, (-0.25, 0.25), (-0.25, 0.25), (0, 1.2), (0.7, 1.2))
    u, v = (_X - x) * cos(angle) + (_Y - y) * sin(angle), (_Y - y) * cos(angle) - (_X - x) * sin(angle)
    return expit(14 * (0.6 * size - np.abs(u))) * expit(14 * (0.35 * size - np.abs(v)))


@_known("scenes", 3)
def _gabor_patch(rng, n):
    angle, frequency, phase = _uniform(rng, n, (0, pi), (5, 9), (0, 2 * pi))
    return exp(-3 * (_X**2 + _Y**2)) * cos(frequency * (_X * cos(angle) + _Y * sin(angle)) + phase)


@_known("scenes", 6)
def _keypoints_in_perspective(rng, n):
    turned = rng.uniform(-1, 1, (20, 3)) @ Rotation.from_rotvec(rng.uniform(-0.6, 0.6, (n, 3))).as_matrix()
    placed = turned + rng.uniform([-0.6, -0.6, 3], [0.6, 0.6, 6], (n, 1, 3))
    return placed[..., :2] / placed[..., 2:]


@_known("scenes", 7)
def _two_colours(rng, n):
    (angle,) = _uniform(rng, n, (0, 2))
    side = expit(5 * (_X[::3] * cos(angle) + _Y[::3] * sin(angle)))[..., None]
    return side * rng.uniform(0.5, 1, (n, 1, 3)) + (1 - side) * rng.uniform(0, 0.5, (n, 1, 3))


@_known("networks", 6)
def _convolutional_decoder(rng, n):
    image = (rng.standard_normal((n, 6)) @ rng.standard_normal((6, 25)) / 2.5).reshape(n, 5, 5)
    for _ in range(2):
        image = convolve(image.repeat(2, 1).repeat(2, 2), rng.standard_normal((1, 3, 3)), "same")
        image = np.maximum(image, 0.2 * image)
    return np.tanh(image / image.std())


@_known("networks", 10)
def _attention(rng, n):
    tokens = (rng.standard_normal((n, 10)) @ rng.standard_normal((10, 96)) / 3).reshape(n, 6, 16)
    tokens += rng.standard_normal((6, 16))
    queries, keys, values = (tokens @ rng.standard_normal((16, 16)) / 4 for _ in range(3))
    return tokens + softmax(queries @ keys.transpose(0, 2, 1) / 4, axis=2) @ values


@_known("networks", 5)
def _class_probabilities(rng, n):
    return softmax(rng.standard_normal((n, 5)) @ rng.standard_normal((5, 60)) / 3, axis=1)


@_known("networks", 12)
def _recurrent_states(rng, n):
    state, (weights, entry) = np.zeros((n, 80)), (rng.standard_normal(size) for size in ((80, 80), (3, 80)))
    for _ in range(4):
        state = np.tanh(state @ weights / 8 + rng.standard_normal((n, 3)) @ entry / 4)
    return state


@_known("networks", 16)
def _residual_stream(rng, n):
    state = rng.standard_normal((n, 16)) @ rng.standard_normal((16, 64)) / 4 + rng.standard_normal(64)
    for _ in range(4):
        hidden = state @ rng.standard_normal((64, 128)) / 8
        state = state + hidden * expit(hidden) @ rng.standard_normal((128, 64)) / 12
        state /= state.std(axis=1, keepdims=True)
    return state


@_known("equations", 3)
def _pendulum(rng, n):
    angle, speed, damping = _uniform(rng, n, (0.3, 1.8), (-0.7, 0.7), (0.1, 0.6))
    swing = _solve(
        lambda s: np.array([s[1], -sin(s[0]) - damping * s[1]]), np.array([angle, speed]), 0.05, 240, 4
    )
    return swing[:, 0, :, 0].T


@_known("equations", 3)
def _epidemic(rng, n):
    contact, recovery, start = _uniform(rng, n, (0.4, 0.7), (0.08, 0.2), (-6, -3))

    def slope(s):
        return np.array([-contact * s[0] * s[1], (contact * s[0] - recovery) * s[1]])

    return _solve(slope, np.array([1 - exp(start), exp(start)]), 0.25, 240, 4)[..., 0].transpose(2, 0, 1)


@_known("equations", 4)
def _predators_and_prey(rng, n):
    prey, predators, birth, death = _uniform(rng, n, (1.3, 2.2), (0.6, 1.4), (0.8, 1.2), (0.8, 1.2))

    def slope(s):
        return np.array([s[0] * (birth - s[1]), s[1] * (s[0] - death)])

    return _solve(slope, np.array([prey, predators]), 0.04, 200, 5)[..., 0].transpose(2, 0, 1)


@_known("equations", 8)
def _burgers_equation(rng, n):
    waves = np.outer(np.arange(1, 5), np.linspace(0, 2 * pi, 64, endpoint=False))

    def slope(u):
        left, right = np.roll(u, 1, axis=1), np.roll(u, -1, axis=1)
        return (left**2 - right**2) * 2.55 + 6 * (left - 2 * u + right)

    return _solve(slope, rng.uniform(-0.5, 0.5, (n, 8)) @ np.vstack([sin(waves), cos(waves)]), 0.01, 70, 69)[
        1
    ]


@_known("equations", 3)
def _drug_levels_with_assay_error(rng, n):
    dose, uptake, loss = (exp(each) for each in _uniform(rng, n, (-0.4, 0.4), (-0.5, 1), (-2.5, -1.3)))
    hours = np.linspace(0.1, 16, 80)
    return dose * (exp(-loss * hours) - exp(-uptake * hours)) * rng.lognormal(0, 0.02, (n, 80))


def _chain(torsions):
    """Place atoms at unit bonds and tetrahedral angles."""
    frame, atoms = np.eye(3), [np.zeros((len(torsions), 3))]
    for torsion in np.pad(torsions, ((0, 0), (2, 0))).T:
        turn = Rotation.from_euler("XZ", np.c_[torsion, np.full(len(torsion), 1.23)])
        frame = frame @ turn.as_matrix()
        atoms.append(atoms[-1] + frame[:, :, 0])
    return np.stack(atoms, axis=1)


@_known("conformations", 5)
def _alkane_distances(rng, n):
    atoms = _chain(rng.uniform(0.6, 2.4, (n, 5)))
    return np.linalg.norm(atoms[:, :, None] - atoms[:, None], axis=3)


@_known("conformations", 12)
def _backbone_bonds(rng, n):
    return np.diff(_chain(rng.vonmises(rng.uniform(-pi, pi, 12), 8, (n, 12))), axis=1)


@_known("conformations", 7)
def _robot_arm(rng, n):
    joints = exp(1j * rng.uniform(-0.8, 0.8, (n, 7)).cumsum(axis=1)).cumsum(axis=1)
    return np.c_[joints.real, joints.imag]


@_known("conformations", 2)
def _five_bar_linkage(rng, n):
    first, second = _uniform(rng, n, (0.8, 2.2), (0.9, 2.3))
    left, right = exp(1j * first), 1.5 + exp(1j * second)
    span = np.abs(right - left)
    top = (left + right) / 2 + 1j * (right - left) / span * np.sqrt(2.25 - span**2 / 4)
    return np.hstack([left, top, right]).view(float)


@_known("attractors", 1.70)
def _ikeda_map(rng, n):
    orbit = _orbit(lambda z: (1 + 0.9 * z * exp(0.4j - 6j / (1 + abs(z) ** 2)),), (rng.random() / 9,), n)
    return orbit.view(float)


@_known("attractors", 1.40)
def _lozi_map(rng, n):
    return _orbit(lambda x, y: (1 - 1.7 * abs(x) + 0.5 * y, x), rng.random(2) / 9, n)


@_known("attractors", 1.43)
def _kaplan_yorke_map(rng, n):
    x = lfilter(0.5 ** np.arange(1, 53), 1, rng.integers(2, size=n + 100))[::-1]
    return np.c_[x, lfilter([0, 1], [1, -0.2], cos(4 * pi * x))][30 : n + 30]


@_known("attractors", 2.01)
def _rossler_flow(rng, n):
    def slope(s):
        return np.array([-s[1] - s[2], s[0] + 0.2 * s[1], 0.2 + s[2] * (s[0] - 5.7)])

    return _solve(slope, 1 + rng.random(3), 0.03, 4 * n + 4000, 4)[1000:]


@_known("attractors", 3)
def _three_tones_by_delays(rng, n):
    times = 7.3 * np.arange(n)[:, None] + 0.9 * np.arange(14)
    return sum(sin(tone * times + rng.uniform(0, 7)) for tone in (0.7, 2**0.5, 5**0.5))


@_known("attractors", np.log(4) / np.log(3))
def _koch_curve(rng, n):
    starts, turns = np.array([0, 1, 1.5 + 0.75**0.5 * 1j, 2]), exp(1j * pi / 3 * np.array([0, 1, -1, 0]))
    points = np.zeros(n, complex)
    for piece in rng.integers(4, size=(20, n)):
        points = (starts[piece] + turns[piece] * points) / 3
    return points.view(float)


@_known("attractors", 1.5)
def _levy_flight(rng, n):
    pace = levy_stable.rvs(0.75, 1, size=(4 * n, 1), random_state=rng)
    return rng.permutation((np.sqrt(pace) * rng.standard_normal((4 * n, 5))).cumsum(axis=0))[:n]


@_known("counts", 4)
def _topics(rng, n):
    return rng.multinomial(1000, rng.dirichlet(np.ones(5), n) @ rng.dirichlet(np.full(400, 0.5), 5))


@_known("counts", 6)
def _gene_programmes(rng, n):
    means = exp(rng.normal(1.5, 0.7, 600) + rng.standard_normal((n, 6)) @ rng.laplace(0, 0.2, (6, 600)))
    return np.log1p(rng.negative_binomial(8, 8 / (8 + means)))


@_known("counts", 4)
def _ratings(rng, n):
    opinions = rng.standard_normal((n, 4)) @ rng.normal(0, 0.5, (4, 120)) + rng.normal(0, 0.5, (n, 120))
    return 1 + np.digitize(opinions, [-1.3, -0.4, 0.4, 1.3])


@_known("counts", 2)
def _place_cells(rng, n):
    offsets = rng.random((n, 1, 2)) - rng.uniform(-0.1, 1.1, (200, 2))
    return rng.poisson(0.2 + 12 * exp(-(offsets**2).sum(axis=2) / 0.1))


@_known("counts", 3)
def _genotypes(rng, n):
    return rng.binomial(2, rng.dirichlet(np.ones(4), n) @ rng.beta(0.7, 0.7, (4, 800)))


@_known("signals", 4)
def _yield_curves_with_smooth_errors(rng, n):
    level, tilt, hump, time = _uniform(rng, n, (2, 4), (-4, 0), (4, 12), (1, 5))
    years = np.geomspace(0.1, 30, 60) / time
    errors = lfilter([0.006], [1, -0.7], rng.standard_normal((n, 60)))
    return level + (tilt + hump) * -np.expm1(-years) / years - hump * exp(-years) + errors


@_known("signals", 3)
def _vowel_spectra(rng, n):
    hertz = np.linspace(100, 3500, 120)
    formants = _uniform(rng, n, (300, 800), (1100, 2000), (2300, 3000))
    return -sum(np.log(np.abs(each**2 - hertz**2 + 250j * hertz) / each**2) for each in formants)


@_known("signals", 9)
def _antenna_array(rng, n):
    bearings, strengths = (
        rng.uniform(-0.1, 0.1, (n, 3, 1)) + np.array([[-0.8], [0], [0.9]]),
        rng.normal(1.2, 0.4, (n, 3, 2)),
    )
    heard = (strengths.view(complex) * exp(1j * pi * np.arange(-8, 8) * sin(bearings))).sum(axis=1)
    return heard.view(float) + rng.normal(0, 0.03, (n, 32))


@_known("signals", 5)
def _assays_in_triplicate(rng, n):
    samples = np.tanh(rng.standard_normal((n // 3 + 1, 5)) @ rng.normal(0, 0.3, (5, 40)))
    return samples.repeat(3, axis=0)[:n] + rng.normal(0, 0.01, (n, 40))


@_known("signals", 6)
def _drifting_sensors(rng, n):
    state = lfilter([0.2], [1, -0.98], rng.standard_normal((n + 200, 6)), axis=0)[200:]
    return expit(state @ rng.normal(0, 0.4, (6, 30)))
