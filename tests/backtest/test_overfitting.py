import numpy as np
import pytest

from local_agents.backtest.overfitting import deflated_sharpe, overfitting_probability


def noise(seed, days=120, trials=20):
    return np.random.default_rng(seed).normal(0, 0.01, (days, trials))


def best(trials):
    return trials[:, np.argmax(trials.mean(axis=0) / trials.std(axis=0))]


def test_deflated_sharpe_worked_by_hand():
    chosen = np.array([0.02, 0.0, 0.02, 0.0])
    # Sharpe is 0.866025, skew 0 and kurtosis 1, so its standard error is sqrt(1 / 3): z = 1.5.
    assert deflated_sharpe(chosen, chosen[:, None]) == pytest.approx(0.933193, abs=1e-6)
    # A rival with Sharpe 0 spreads the trials by 0.612372. Luck gives 0.612372 * 0.577216 * 0.900453,
    # which is 0.318284, so z = (0.866025 - 0.318284) * sqrt(3) = 0.948716.
    assert deflated_sharpe(chosen, np.c_[chosen, chosen - 0.01]) == pytest.approx(0.82862, abs=1e-4)


def test_the_best_of_pure_noise_is_found_out():
    studies = [noise(seed, days=60) for seed in range(20)]
    assert np.mean([deflated_sharpe(best(trials), trials) for trials in studies]) == pytest.approx(
        0.5, abs=0.1
    )
    assert np.mean([overfitting_probability(trials) for trials in studies]) == pytest.approx(0.5, abs=0.15)


def test_real_skill_survives():
    trials = noise(0)
    trials[:, 3] += 0.008
    assert deflated_sharpe(trials[:, 3], trials) > 0.95
    assert overfitting_probability(trials) < 0.05


def test_mirror_images_are_always_overfitted():
    # Each trial sums to 0, so whichever wins on one half loses on the other.
    returns = noise(0, trials=1)[:, 0]
    returns -= returns.mean()
    assert overfitting_probability(np.c_[returns, -returns]) == 1


def test_flat_broken_and_repeated_trials_change_nothing():
    trials = noise(0, days=60)
    padded = np.c_[np.zeros(60), trials, np.full(60, np.nan), trials[:, :5]]
    assert deflated_sharpe(best(trials), padded) == pytest.approx(deflated_sharpe(best(trials), trials))
    assert overfitting_probability(padded) == pytest.approx(overfitting_probability(trials))


def test_a_trial_that_is_flat_for_half_of_the_days_is_ranked():
    trials = noise(0, days=60, trials=3)
    trials[:50, 0] = 0
    assert 0 <= overfitting_probability(trials) <= 1


def test_too_little_gives_none():
    assert deflated_sharpe(np.zeros(120), noise(0)) is None
    assert deflated_sharpe(np.array([0.01, 0.02]), noise(0, days=2)) is None
    for trials in (noise(0, days=19), noise(0, trials=1), noise(0, trials=0), np.zeros((120, 5))):
        assert overfitting_probability(trials) is None
