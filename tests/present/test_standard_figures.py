import numpy as np
import pytest
from made_results import POLES, ZEROS, eavesdropper, figures, lines, marked, notes, panel, transfer
from numpy.testing import assert_allclose

from amc_sweep import InputError

POWERS = [0, 10, 20]


@pytest.fixture(scope="module")
def main():
    attacks = ["none", "noise", "fgsm", "fgfm", "ftcgaf", "rtgaf"]
    axes = {"attack": attacks, "tx_power_db": POWERS, "alpha": [0.5, 1], "beta": [0.5, 0.9]}
    return figures(eavesdropper(axes | {"alpha_hat_ratio": [0.8, 1]}))


def test_headline_shows_each_key_at_its_own_beta_and_states_the_rest(main):
    name, figure = next(iter(main.items()))
    assert name == "eve_vs_power"
    assert list(lines(panel(figure, "Bob, additive keys"))) == ["none", "noise", "fgsm"]
    eve = lines(panel(figure, "Eve, filter keys"))
    assert list(eve) == ["none", "fgfm", "ftcgaf, β = 0.9", "rtgaf, β = 0.5"]
    assert_allclose(eve["ftcgaf, β = 0.9"].get_xydata(), [[0, 0.39], [10, 0.49], [20, 0.59]])
    assert_allclose(lines(panel(figure, "Bob, additive keys"))["fgsm"].get_ydata(), [0.55, 0.65, 0.75])
    assert "α = 1, α̂/α = 1" in notes(figure)


def test_missed_floors_and_chance_are_marked(main):
    bob = panel(main["eve_vs_power"], "Bob, filter keys")
    assert_allclose(marked(bob, "missed"), [(0, 0.3)])
    assert lines(bob)["rtgaf, β = 0.5"].get_markevery() == [False, True, True]
    assert {y for _, y in marked(bob, "chance")} == {0.25}


def test_a_fixed_axis_gets_a_figure_of_its_own(main):
    eve = lines(panel(main["eve_vs_power_by_alpha"], "Eve, α = 0.5"))
    assert_allclose(eve["none"].get_ydata(), [0.65, 0.75, 0.85])


def test_filters_are_compared_at_every_beta_in_their_usual_colours(main):
    eve = lines(panel(main["filters"], "Eve"))
    assert len(eve) == 6
    assert "fgsm" not in eve
    usual = lines(panel(main["eve_vs_power"], "Eve, filter keys"))["ftcgaf, β = 0.9"]
    assert eve["ftcgaf, β = 0.5"].get_color() == eve["ftcgaf, β = 0.9"].get_color() == usual.get_color()
    assert eve["ftcgaf, β = 0.5"].get_linestyle() != eve["ftcgaf, β = 0.9"].get_linestyle() == "-"


def test_gain_error_is_for_additive_keys(main):
    figure = main["bob_vs_gain_error"]
    assert [axes.get_title() for axes in figure.axes] == ["noise", "fgsm"]
    assert_allclose(lines(panel(figure, "fgsm"))["power = 20 dB"].get_xydata(), [[0.8, 0.65], [1, 0.75]])


def test_a_timing_error_is_drawn_for_any_key_that_feels_it():
    result = eavesdropper({"attack": ["fgsm", "rtgaf", "hopping"], "sync_error": [0, 1]})
    result["bob_accuracy"] = result["bob_accuracy"] - 0.1 * result["sync_error"] * (result["attack"] != "rtgaf")
    assert [axes.get_title() for axes in figures(result)["bob_vs_timing_error"].axes] == ["fgsm", "hopping"]


def test_the_best_eve_stands_beside_the_naive_one_for_every_key(main):
    figure = figures(eavesdropper({"attack": ["none", "rtgaf"], "eve": ["naive", "best"], "tx_power_db": POWERS}))
    drawn = lines(figure["best_eve"].axes[0])
    assert_allclose(drawn["the naive Eve"].get_ydata(), [0.8, 0.35])
    assert_allclose(drawn["the best Eve"].get_ydata(), [0.84, 0.39])
    assert "power = 10 dB" in notes(figure["best_eve"])
    assert "best_eve" not in main


def test_training_curves(main):
    assert_allclose(lines(main["training"].axes[0])["validation"].get_ydata(), [0.2, 0.4, 0.6])


def test_confusion_has_true_classes_in_rows():
    result = transfer({})
    result["confusion"][:] = [[30, 10, 0, 0], [0, 5, 0, 0], [0, 0, 5, 0], [0, 0, 0, 5]]
    axes = figures(result)["confusion"].axes[0]
    assert_allclose(axes.images[0].get_array()[:2], [[75, 25, 0, 0], [0, 100, 0, 0]])
    assert (axes.get_ylabel(), axes.get_yticklabels()[0].get_text()) == ("True class", "BPSK")


def test_roots_and_responses_of_taps_and_of_poles():
    figure = figures(eavesdropper({"attack": ["rtgaf", "allpass"], "seed": [3, 4]}))["filter_keys"]
    zeros, response, roots, flat = figure.axes

    def found(axes, gid):
        return sorted((complex(*point) for point in marked(axes, gid)), key=abs)

    assert_allclose(found(zeros, "zeros"), ZEROS[::-1], atol=1e-12)
    frequency, gain_db = response.lines[0].get_data()
    expected = np.prod(abs(np.exp(2j * np.pi * frequency)[:, None] - ZEROS), axis=1)
    assert_allclose(gain_db, 20 * np.log10(expected), atol=1e-6)
    assert_allclose(found(roots, "poles"), POLES, atol=1e-12)
    assert_allclose(found(roots, "zeros"), 1 / POLES[::-1].conj(), atol=1e-12)
    assert_allclose(flat.lines[0].get_ydata(), 0, atol=1e-6)
    assert "seed = 3" in notes(figure)


def test_paired_keys_scopes_and_a_new_axis():
    keys = {"attack": ["none", "rtgaf", "rtgaf"], "beta": [np.nan, 0.5, 0.7]}
    axes = {"key": keys, "tx_power_db": POWERS, "key_scope": ["per_class", "universal"], "eve": ["naive", "adapted"]}
    drawn = figures(eavesdropper(axes))
    assert "key_scope = universal" in notes(drawn["eve_vs_power"])
    eve = lines(panel(drawn["key_scope"], "Eve"))
    assert len(eve) == 5
    assert_allclose(eve["rtgaf, β = 0.7, per_class"].get_ydata(), [0.22, 0.32, 0.42])
    assert_allclose(lines(panel(drawn["eve_vs_power_by_eve"], "Eve, eve = adapted"))["none"].get_ydata()[0], 0.74)


def test_transfer_against_a_paired_budget():
    strength = {"budget": [0.01, 0.02], "bim_alpha": [0.001, 0.002]}
    axes = {"model": ["cnn", "rnn"], "features": ["iq", "dft"], "attack": ["fgsm", "bim"], "strength": strength}
    drawn = figures(transfer(axes))
    curve = lines(panel(drawn["accuracy_vs_budget"], "rnn"))["bim, features = dft"]
    assert_allclose(curve.get_xydata(), [[0.01, 0.30], [0.02, 0.29]])
    assert "bim_alpha" in notes(drawn["accuracy_vs_budget"])
    assert "budget = 0.02" in notes(drawn["confusion"])


def test_a_partial_result_is_fixed_where_it_has_values():
    result = eavesdropper({"tx_power_db": POWERS, "alpha": [0.5, 1]}).assign_attrs(state="running")
    result["eve_accuracy"] = result["eve_accuracy"].where(result["alpha"] == 0.5)
    assert "α = 0.5" in notes(figures(result)["eve_vs_power"])


def test_a_result_with_no_values_says_so():
    with pytest.raises(InputError, match="no figure has a finished point"):
        figures(transfer({"budget": [0, 1]}).where(False))
