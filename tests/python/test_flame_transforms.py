"""Standard transforms, the plugin language and callbacks."""

import copy
import ctypes
import dataclasses
import pickle
import random
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from flame_formulas import expected, pcg
from numpy.testing import assert_allclose, assert_array_equal

import raygrad as rg
from raygrad.flame import Flame, Iterator

HEAD = "@Name: Trial\n@Version: 1\n"
SOURCE = rg.flame.plugin(f"{HEAD}return 3 * vec3(random(next), random(next), random(next)) - 1.5;")
STANDARD = rg.flame.standard_transforms()
RANDOM = ("JuliaNxy", "Rand", "Pixel", "Crop", "Cube", "Sphere", "Gaussian", "Möbius-", "Roman")
RANDOM += ("Umbilic", "Klein")


def two_steps(iterator, source=None, dtype=np.float32):
    """Each orbit is a random point in a cube, and then its image."""
    source = source or Iterator(SOURCE)
    iterator.start_weight = 0
    flame = Flame([source, iterator], xaos=[[0, 1], [0, 0]], entropy=0)
    differentiable = "Twirl" not in str(iterator.transform)
    system = rg.flame.system(flame, differentiable=differentiable, dtype=dtype)
    return dataclasses.replace(system, burn_in=0)


def images(iterator, count=1000, **keywords):
    """Points [3, N] and their images, which are NaN where they are discarded."""
    samples = rg.flame.sample(two_steps(iterator, **keywords), 2 * count, chains=1)
    (first,) = np.nonzero(samples.iterators[:-1] == 0)
    after = np.where(samples.iterators[first + 1, None] == 1, samples.positions[first + 1], np.nan)
    return samples.positions[first].T.astype(float), after.T


def through(body, **parameters):
    return images(Iterator(rg.flame.plugin(HEAD + body), parameters), 200)


def varied(name):
    """Parameters that differ from each other and from the defaults."""
    rng = np.random.default_rng(len(name))
    values = {
        key: rng.uniform(0.6, 0.9, np.shape(v)) * np.where(v, v, 0.7)
        for key, v in STANDARD[name].defaults.items()
    }
    turns = ("Rotate", "EulerAngles", "R", "flow_inclination", "flow_azimuth")
    return {key: (value * (60 if key in turns else 1)).tolist() for key, value in values.items()}


def by_formula(name, p, values):
    columns = {key: np.c_[v] if isinstance(v, list) else v for key, v in values.items()}
    return expected(name, p, SimpleNamespace(**columns))


def test_there_are_46():
    assert len(STANDARD) == 46


@pytest.mark.parametrize("name", [name for name in STANDARD if not name.startswith(RANDOM)])
def test_a_transform_follows_its_formula_with_mix_and_add(name):
    values = varied(name)
    p, found = images(Iterator(name, values, mix=0.7, add=0.2))
    wanted = 0.3 * p + 0.7 * (by_formula(name, p, values) + 0.2 * p)
    # Rounding can put a point on the other side of a jump.
    assert (abs(found - wanted) < 2e-5 * (1 + abs(wanted).max(0))).all(0).mean() > 0.995


@pytest.mark.parametrize("name", [name for name in STANDARD if name.startswith(RANDOM)])
def test_a_random_transform_has_the_distribution_of_its_formula(name):
    from scipy.stats import ks_2samp

    values = varied(name)
    p, found = images(Iterator(name, values), 10000)
    measures = []
    for q in (found, by_formula(name, p, values)):
        parts = [*q, *(q - p), q.prod(0), q[0] + 2 * q[1] + q[2] * p[0], (q * q).sum(0)]
        measures.append(np.nan_to_num(parts, nan=-99).round(3))
    assert (
        max(ks_2samp(a, b, method="asymp").statistic for a, b in zip(*measures, strict=True)) < 0.03
    )


@pytest.mark.parametrize("name", STANDARD)
def test_derivatives_pass_through_a_transform(name):
    system = two_steps(Iterator(name, varied(name)), dtype=np.float64)
    direction = np.random.default_rng(1).normal(size=system.maps.shape) * [[[0]], [[1]]]

    def positions(maps):
        return rg.flame.sample(dataclasses.replace(system, maps=maps), 200, chains=1).positions

    rates = rg.jvp(positions, system.maps, tangents={"maps": direction})[1]
    ahead, behind = (positions(system.maps + step * direction) for step in (1e-7, -1e-7))
    assert_allclose(rates, (ahead - behind) / 2e-7, 1e-4, 1e-5)


def test_worked_values():
    def image(point, name, **parameters):
        source = Iterator("Affine", {"Scale": (0, 0, 0), "Translate": point})
        return images(Iterator(name, parameters), 2, source=source)[1][:, 0].tolist()

    assert image((1, 0, 0), "Rotate Euler", EulerAngles=(0, 0, 90)) == [0, -1, 0]
    affine = {"Rotate": (90, 90, 0), "Scale": (2, 1, 1), "Translate": (0, 0, 1)}
    assert image((1, 2, 3), "Affine", **affine) == [4, -3, 0]
    assert image((1, 2, 3), "Rectangles", Size=(0, 4, 0)) == [1, 6, 3]
    hashes = through("return vec3(f_hash2(0, 0), f_hash2(-0.0, 0), f_hash2(1, 2));")[1][:, 0]
    assert (hashes * 2**23).tolist() == [6566311, 7070376, 7841460]
    assert through("return vec3(f_hash3(1, 2, 3));")[1][0, 0] * 2**23 == 4082054


def test_hashes_of_points_are_exact():
    p, found = through("return vec3(f_hash2(p.xy), f_hash3(p), f_hash1(p.x));")
    assert_array_equal(found[:2], [pcg(*p[:2]), pcg(*p)])
    assert 0.4 < found[2].mean() < 0.6


@pytest.mark.parametrize(
    ("formula", "reference"),
    [
        (
            "tan(p) + atan(p) + asin(p / 2) - acos(p / 2)",
            lambda p: np.tan(p) + np.arctan(p) + np.arcsin(p / 2) - np.arccos(p / 2),
        ),
        (
            "sinh(p) + 2 * cosh(p) + tanh(p) + exp2(p)",
            lambda p: np.sinh(p) + 2 * np.cosh(p) + np.tanh(p) + 2**p,
        ),
        ("log2(abs(p)) + inversesqrt(p + 2)", lambda p: np.log2(abs(p)) + (p + 2) ** -0.5),
        (
            "ceil(p) + 2 * trunc(p) + fract(p) + mod(p, -.7f)",
            lambda p: np.ceil(p) + 2 * np.trunc(p) + p % 1 + p % -0.7,
        ),
        (
            "pow(p, vec3(3, -2, 41)) + pow(p, floor(p.yzx * 3))",
            lambda p: p ** np.c_[[3, -2, 41]] + p ** np.floor(3 * p[[1, 2, 0]]),
        ),
        (
            "step(0.2, p) + smoothstep(0, 1, p) + fma(p, p, p)",
            lambda p: (p >= 0.2) + (t := p.clip(0, 1)) ** 2 * (3 - 2 * t) + p * p + p,
        ),
        (
            "cross(p, vec3(1, 2, 3)) + normalize(p)",
            lambda p: np.cross(p.T, [1, 2, 3]).T + p / np.linalg.norm(p, axis=0),
        ),
        (
            "mat3(1, 2, 3, 4, 5, 6, 7, 8, 0) * p",
            lambda p: np.array([[1, 4, 7], [2, 5, 8], [3, 6, 0]]) @ p,
        ),
        ("p * mat3(p.zyx, vec3(2), 0, 1, 0)", lambda p: [(p * p[::-1]).sum(0), 2 * p.sum(0), p[1]]),
        (
            "rotmat(vec3(0, 0, 2), p.z) * vec3(1, 0, 1)",
            lambda p: [np.cos(p[2]), -np.sin(p[2]), 1 + 0 * p[2]],
        ),
        ("p * (7 / 2) + 7 % 4 - 1 / 2.0 + int(-2.7) + iter_depth", lambda p: 3 * p + 1.5),
        (
            "vec3(p.x > 0 && !(p.y >= 0) || p.z == 9 ? 1 : 2)",
            lambda p: [2 - ((p[0] > 0) & (p[1] < 0))] * 3,
        ),
    ],
)
def test_functions_and_operators(formula, reference):
    p, found = through(f"return {formula};")
    assert_allclose(found, reference(p), 3e-5, 3e-5)


def test_branches_returns_scopes_and_parameters():
    body = """
    @A: 2, how much
    float k = 1; /* of two
    lines */
    if (p.x > 0.5) { float k = 5; p.yz *= k; if (p.y > 0) return p; }
    else if (p.x > 0) k += @AB.y; // not @A followed by B
    else { p[2] -= @A; k++; }
    @AB: 1 3 5
    @A: 9
    return p * k;"""
    p, found = through(body.replace("\n", "\r"))
    wide = p * np.c_[[1, 5, 5]]
    assert_allclose(
        found, np.select([p[0] > 0.5, p[0] > 0], [wide, 4 * p], 2 * (p - np.c_[[0, 0, 2]])), 1e-6
    )


def test_an_affine_plugin_needs_no_program():
    system = two_steps(Iterator(rg.flame.plugin(f"{HEAD}return p.zxy / 4 - vec3(1, 2, 3);")))
    assert not np.diff(system.programs[1])[::2].any()
    assert_array_equal(system.maps[1], [[0, 0, 0.25, -1], [0.25, 0, 0, -2], [0, 0.25, 0, -3]])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("float a = 1\nreturn p;", "line 3: expected ';'"),
        ("\nreturn q;", "line 4: q is unknown"),
        ("return p * @Size;", "line 3: '@Size' is no declared parameter"),
        ("@Size: 1,5 2\n@Other: 1 2\nreturn p;", "line 4: a parameter takes one number or three"),
        ("return p.xy;", "line 3: expected vec3, but found vec2"),
        ("return p + p.xy;", "line 3: vec3 and vec2 do not go together"),
        ("return p.xyw;", "line 3: this value has no .xyw"),
        ("return vec3(p[3]);", "line 3: an index must be a constant below 3"),
        ("return noise(p, 1);", r"line 3: there is no function noise\(vec3, int\)"),
        ("for (;;) {}", "line 3: for is not supported"),
        ("if (p.x) return p;", "line 3: expected bool"),
        ("if (p.x > 0)\nreturn p;", "line 4: the body can end without returning"),
        ("/* open\nreturn p;", "line 3: .* never ends"),
        ("return " + "(" * 5000 + "p" + ")" * 5000 + ";", "line 3: it is nested more than 64 deep"),
        ("return " + "- " * 5000 + "p;", "nested more than 64"),
        ("{" * 5000, "nested more than 64"),
        ("p=pow(p,p);" * 1000, "line 3: it takes more than 20000 operations"),
        (" " * 70000, "65536 bytes at most"),
    ],
    ids=lambda text: text[:25],
)
def test_a_mistake_names_its_line(body, words):
    with pytest.raises(ValueError, match=words):
        rg.flame.plugin(HEAD + body)


def test_too_many_values_at_once_and_a_missing_name():
    many = "".join(f"float a{k} = sin(p.x + {k});" for k in range(100))
    with pytest.raises(ValueError, match="line 3: it needs more than 80 values"):
        rg.flame.plugin(f"{HEAD}{many} return p * ({'+'.join(f'a{k}' for k in range(100))});")
    with pytest.raises(ValueError, match="@Name: is missing"):
        rg.flame.plugin("@Version: 1\nreturn p;")


def test_a_mangled_plugin_runs_or_is_refused_with_a_line():
    text = (Path(rg.flame.__file__).parent / "standard.glsl").read_text("utf-8")
    prelude, *sources = text.split("@Name:")
    sources = [re.findall(r"@?\w+|\s+|.", f"{prelude}@Name:{s}\n@Version: 1") for s in sources]
    words = [word for source in sources for word in source if not word.isspace()]
    words += ["mat3", "mat2", "bvec3", "int", "%", "[", "]", "1e999", "true", "\0", "é"] * 30
    rng, accepted = random.Random(0), 0
    for _ in range(1000):
        source = list(rng.choice(sources))
        at = rng.randrange(len(source) // 2, len(source))
        source[at : at + rng.randrange(3)] = rng.choices(words, k=rng.randrange(3))
        try:
            transform = rg.flame.plugin("".join(source))
        except ValueError as error:
            assert re.match(r"line \d+: ", str(error))  # noqa: PT017
            continue
        rg.flame.sample(two_steps(Iterator(transform)), 8, chains=1)
        accepted += 1
    assert 50 < accepted < 950


TWIRL = """
#include "raygrad/flame.h"
void twirl(const rg_flame_batch *b, void *user) {
    for (int i = 0; i < b->count; i++) {
        b->x[i] = b->y[i] * b->parameters[0] + b->parameters[2] + *(double *)user;
        b->y[i] = b->depth[i];
        b->z[i] = b->random[0][i] + b->random[3][i];
    }
}"""


def test_a_callback_in_c(tmp_path):
    (tmp_path / "twirl.c").write_text(TWIRL)
    include = Path(__file__).parents[2] / "include"
    command = ["cc", "-shared", "-fPIC", f"-I{include}", "twirl.c", "-o", "twirl.so"]
    subprocess.run(command, cwd=tmp_path, check=True)
    user, function = ctypes.c_double(100), ctypes.CDLL(str(tmp_path / "twirl.so")).twirl
    defaults = {"Gain": 1, "Shift": (0, 10, 0)}
    twirl = rg.flame.callback("Twirl", function, defaults, user=ctypes.addressof(user))
    p, found = images(Iterator(twirl, {"Gain": 3}, add=1))
    assert_allclose(found[:2], [p[0] + 3 * p[1] + 110, p[1] + 1], 1e-6, 1e-6)
    assert (found[2] - p[2]).var() == pytest.approx(1 / 6, 0.1)

    flame = Flame([Iterator(twirl), Iterator("Sinusoidal")])
    in_lanes = rg.flame.points(copy.deepcopy(flame), 999, chains=200).positions
    rg.set_simd_level("scalar")
    try:
        assert_array_equal(rg.flame.points(flame, 999, chains=200).positions, in_lanes)
    finally:
        rg.set_simd_level(rg.capabilities()["simd_levels"][0])
    with pytest.raises(ValueError, match="Twirl: a callback has no derivative"):
        rg.flame.system(flame)
    with pytest.raises(TypeError, match="only this process"):
        pickle.dumps(flame)
    with pytest.raises(ValueError, match="callback is NULL"):
        rg.flame.callback("Nothing", 0)
