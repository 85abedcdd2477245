"""The sampler's parts: its integrator, its coordinates and its 32-bit gradients."""

import itertools
import subprocess
import sys
from functools import partial

import jax
import numpy as np
import pytest
from blackjax.mcmc.integrators import IntegratorState

from spatial_dtr.core.compute import double_precision
from spatial_dtr.core.progress import silent
from spatial_dtr.examples import designs
from spatial_dtr.spatial.model import priors
from spatial_dtr.spatial.model.history import history_of
from spatial_dtr.spatial.model.parameters import parameter_names
from spatial_dtr.spatial.model.sampling import adaptation, integrators, latent, sampler
from spatial_dtr.spatial.model.sampling.posterior import Position
from spatial_dtr.spatial.panel import build_panel

ROOT = np.array([[2.0, 0.0], [3.0, 0.5]])


@pytest.fixture(scope="module")
def history():
    panel = build_panel(designs.published_design(0).table, neighbours=designs.grid_neighbours())
    return history_of(panel)


@pytest.fixture(scope="module")
@double_precision
def kernel_and_state(history):
    prior, rng = priors.paper, np.random.default_rng(0)
    size = len(parameter_names(prior, history))
    args, centre = adaptation.find_centre(prior, history, size, rng)
    position = Position(centre, rng.standard_normal(history.logit.shape))
    state = integrators.init(prior, args, position)
    scale = adaptation.conditional_scale(prior, args, [position])
    return integrators.build_kernel(prior, args, scale, state), state


@pytest.fixture
def normal_kernel(monkeypatch):
    """The real integrator, on two parameters of covariance `ROOT @ ROOT.T` and one latent value."""

    @partial(jax.jit, static_argnums=0)
    def logdensity(prior, args, position):
        whitened = np.linalg.inv(ROOT) @ position.parameters
        return -((whitened**2).sum() + (position.latent**2).sum()) / 2, position

    monkeypatch.setattr(integrators, "logdensity", logdensity)
    return integrators.Kernel("normal", None, ROOT, None)


@pytest.mark.parametrize("step", [0.3, 0.8, 1.2, 1.5, 1.8])
@double_precision
def test_a_step_keeps_the_energy_of_a_standard_normal(normal_kernel, step):
    """The bound on the expected error is that of Blanes, Casas and Sanz-Serna (2014)."""

    def moved(position, momentum):
        at, moving = (Position(np.zeros(2), np.array([[x]])) for x in (position, momentum))
        state = integrators.init("normal", None, at)
        start = IntegratorState(at, moving, state.logdensity, state.logdensity_grad)
        end, moving = integrators._integrate("normal", None, ROOT, start, np.array([step, 3]))
        return end.position.latent.item(), moving.latent.item()

    matrix = np.transpose([moved(1.0, 0.0), moved(0.0, 1.0)])
    assert np.arccos(matrix[0, 0]) == pytest.approx(step, abs=step**3 / 100)  # of second order
    assert (matrix[0, 1] + matrix[1, 0]) ** 2 / (2 - 2 * matrix[0, 0] ** 2) < 1e-6


@double_precision
def test_transitions_keep_a_normal_even_where_many_are_rejected(normal_kernel):
    """Each starts from an exact draw, so the ends are independent draws too."""
    rng, count, ends, rates = np.random.default_rng(0), 4000, [], []
    for first, second, third in rng.standard_normal((count, 3)):
        start = Position(ROOT @ [first, second], np.array([[third]]))
        state = integrators.init("normal", None, start)
        end, rate, diverged = integrators.transition(normal_kernel, state, 4.4, 1, rng)
        assert not diverged
        ends.append([*np.linalg.solve(ROOT, end.position.parameters), end.position.latent.item()])
        rates.append(rate)
    assert 0.2 < np.mean(rates) < 0.8
    np.testing.assert_allclose(np.cov(np.transpose(ends)), np.eye(3), atol=5 * np.sqrt(2 / count))


@pytest.mark.parametrize("step_size", [8.0, 1e200])
@double_precision
def test_an_unstable_or_overflowing_trajectory_diverges_and_is_rejected(normal_kernel, step_size):
    state = integrators.init("normal", None, Position(np.ones(2), np.ones((1, 1))))
    result = integrators.transition(normal_kernel, state, step_size, 3, np.random.default_rng(0))
    assert result[0] is state and result[1:] == (0, True)


@double_precision
def test_new_coordinates_keep_the_true_logits_and_centre_their_mode(kernel_and_state):
    (prior, old, scale, _), state = kernel_and_state
    moved = state.position._replace(parameters=state.position.parameters + 3 * scale.sum(axis=1))
    new = adaptation.recentre(prior, old, moved.parameters)
    converted = adaptation.convert_position(prior, old, new, moved)
    before, after = integrators.init(prior, old, moved), integrators.init(prior, new, converted)
    assert np.abs(converted.latent - moved.latent).max() > 0.01
    np.testing.assert_allclose(after.deterministics.error, before.deterministics.error, atol=1e-9)

    origin = moved._replace(latent=0 * moved.latent)
    old_slope, new_slope = (
        np.linalg.norm(integrators.init(prior, args, origin).logdensity_grad.latent)
        for args in (old, new)
    )
    assert new_slope < old_slope / 10


@double_precision
def test_the_mass_matrix_stretches_halfway_to_the_draws_and_never_narrows():
    initial = 1e-4 * ROOT
    draws = (np.random.default_rng(0).standard_normal((4000, 2)) * [9, 0.1]) @ initial.T
    scale, stretch = adaptation.adapted_scale(initial, draws)
    whitened = np.linalg.solve(initial, scale)
    np.testing.assert_allclose(whitened @ whitened.T, np.diag([9, 1]), rtol=0.05, atol=0.05)
    assert stretch == pytest.approx(3, rel=0.03)


def watch(monkeypatch, history, diverges, seed):
    """The mixing of 1,000 draws, and the mean acceptance rate of their later half.

    `diverges` labels each transition by its number, which is negative in warm-up.
    """
    numbers, rates = itertools.count(-sampler.CHAINS * sum(sampler.WINDOWS)), []

    def transition(*given):
        state, rate, _ = integrators.transition(*given)
        rates.append(rate)
        return state, rate, diverges(next(numbers))

    monkeypatch.setattr(sampler, "transition", transition)
    mixing = sampler.sample(priors.paper, history, seed, 1000, silent).mixing
    return mixing, np.mean(rates[-500:])


@pytest.mark.study
def test_divergences_count_after_warm_up_and_shorten_the_step_while_they_last(history, monkeypatch):
    """One run's rate has a standard deviation of up to 0.03, so four are averaged."""
    for diverges, count, target in (
        (lambda number: number <= 0, 1, sampler.TARGET_ACCEPTANCE),
        (lambda number: number % 20 == 0, 50, sampler.CAUTIOUS_ACCEPTANCE),
    ):
        runs = [watch(monkeypatch, history, diverges, seed) for seed in range(4)]
        assert {(mixing.divergences, mixing.draws) for mixing, _ in runs} == {(count, 1000)}
        assert np.mean([rate for _, rate in runs]) == pytest.approx(target, abs=0.04)


@pytest.fixture
@double_precision
def sparse_chains(history):
    """Chains on a panel with three surveys in six years."""
    surveyed = np.isin(np.arange(len(history.logit)), [0, 3, 5])[:, None]
    sparse = history._replace(observed=history.observed * surveyed)
    size = len(parameter_names(priors.paper, history))
    return sampler._Chains(priors.paper, sparse, size, np.random.default_rng(0))


@double_precision
def test_one_stuck_chain_does_not_shorten_the_step_of_the_others(sparse_chains, monkeypatch):
    sparse_chains.warm_up(25)
    free, stuck = sparse_chains.step_size, np.array(sparse_chains.positions[0].parameters)

    def transition(kernel, state, *rest):
        if np.array_equal(state.position.parameters, stuck):
            return state, 0.0, True
        return integrators.transition(kernel, state, *rest)

    monkeypatch.setattr(sampler, "transition", transition)
    sparse_chains.warm_up(25)
    assert sparse_chains.step_size > free / 2


@double_precision
def test_trajectories_lengthen_with_the_stretch(sparse_chains, monkeypatch):
    lengths = []

    def transition(kernel, state, step_size, steps, rng):
        lengths.append(step_size * steps)
        return state, 1.0, False

    monkeypatch.setattr(sampler, "transition", transition)
    for stretch in (1, 3):
        sparse_chains.step_size, sparse_chains.stretch = 0.3, stretch
        sparse_chains.sample(100, thinning=100)
    short, long = np.reshape(lengths, (2, -1)).mean(axis=1)
    assert long / short == pytest.approx(3, rel=0.1)


def test_reading_a_fit_or_a_policy_imports_neither_blackjax_nor_arviz():
    script = (
        "import sys, spatial_dtr as s, spatial_dtr.spatial.model.fit; s.Planner, s.load_policy; "
        "print({'blackjax', 'arviz_stats'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize("gaps", ["none", "a year", "scattered"])
def test_modes_diagonalise_every_zone_and_the_centring_moves_the_mode(history, gaps):
    rng = np.random.default_rng(0)
    years, zones = history.logit.shape
    seen = {"none": True, "a year": np.arange(years)[:, None] != 2}.get(
        gaps, rng.uniform(size=(years, zones)) > 0.3
    )
    history = history._replace(observed=history.observed * seen)
    root = rng.normal(size=(years, years)) + 3 * np.eye(years)
    reference = latent.Precisions(root @ root.T, rng.uniform(0.1, 0.3, zones), np.array(0.05))
    modes = latent.modes_for(reference, history)
    assert modes.basis.shape[2] == (zones if gaps == "scattered" else 1)
    assert jax.tree.map(np.shape, modes) == jax.tree.map(np.shape, latent.identity_modes(history))

    mode = rng.normal(size=(years, zones))
    centring = latent.centring_for(reference, modes, mode)
    process, observation = latent._by_mode(reference, modes)
    spreads = np.broadcast_to(modes.basis, (years, years, zones)) / np.sqrt(
        process + observation
    ).reshape(years, 1, zones)
    for zone in range(0, zones, 7):
        precision = history.graph.diagonal[zone] / reference.zone_scale[zone] ** 2 * (root @ root.T)
        precision += np.diag(history.observed[:, zone]) / 0.05**2
        spread = spreads[..., zone]
        np.testing.assert_allclose(spread @ precision @ spread.T, np.eye(years), atol=1e-9)
        np.testing.assert_allclose(
            centring.process_part[:, zone], mode[:, zone] @ spread, atol=1e-9
        )


@double_precision
def test_32_bit_gradients_follow_the_same_path_and_are_judged_in_64(kernel_and_state, monkeypatch):
    exact, start = kernel_and_state
    monkeypatch.setattr(integrators, "FLOAT32_CELLS", 0)
    rough = integrators.build_kernel(*exact[:3], start)
    assert exact.float32_args is None and rough.float32_args.history.logit.dtype == np.float32

    (end, rate, _), (rough_end, rough_rate, _) = (
        integrators.transition(kernel, start, 0.4, 4, np.random.default_rng(1))
        for kernel in (exact, rough)
    )
    assert np.std(end.position.latent - start.position.latent) > 1
    assert 0 < np.abs(end.position.latent - rough_end.position.latent).max() < 1e-3
    assert rough_rate == pytest.approx(rate, abs=1e-3)
    for state in (end, rough_end):
        judged = integrators.init(exact.prior, exact.args, state.position)
        assert float(state.logdensity) == pytest.approx(float(judged.logdensity), abs=1e-8)
        np.testing.assert_allclose(state.deterministics.error, judged.deterministics.error)


def test_kept_draws_are_evenly_spaced_however_the_blocks_were_thinned():
    def block(start, stop, thinning):
        times = np.arange(start, stop)
        means = np.full((5, 1), times.mean())
        return [sampler.Trace(times, None, None, list(times[::thinning]), means)] * sampler.CHAINS

    samples = sampler._collect([block(0, 500, 2), block(500, 2500, 10)], [], None)
    first_chain = samples.draws[: sampler.KEPT]
    assert np.abs(first_chain - np.arange(10, 2500, 20)).max() <= 10
    np.testing.assert_allclose(samples.error, np.arange(2500).mean())
