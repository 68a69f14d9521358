import numpy as np
import pytest
from made_results import band, eavesdropper, figures, lines, notes, panel, sliced, transfer
from numpy.testing import assert_allclose

from amc_sweep import InputError

EVE = {"x": "tx_power_db", "y": ["eve_accuracy"]}
GRID = {"attack": ["none", "fgsm"], "tx_power_db": [0, 10, 20], "alpha": [0.5, 1], "alpha_hat_ratio": [0.8, 1]}


def test_one_seed_has_its_interval_as_the_band():
    figure = sliced(eavesdropper({"tx_power_db": [0, 10]}), **EVE)
    assert_allclose(band(figure.axes[0], 10), (0.58, 0.63))
    assert "95% interval" in notes(figure)


def test_seeds_are_averaged_and_their_range_is_the_band():
    figure = sliced(eavesdropper({"tx_power_db": [0, 10], "seed": [0, 1, 2]}), **EVE)
    assert_allclose(figure.axes[0].lines[0].get_ydata(), np.array([0.5, 0.6]) + 0.05 / 3)
    assert_allclose(band(figure.axes[0], 10), (0.6, 0.64))
    assert "Mean of 3 seeds" in notes(figure)


def test_missing_seeds_and_points_are_stated_and_never_bridged():
    result = eavesdropper({"tx_power_db": [0, 10, 20], "seed": [0, 1]}).assign_attrs(state="running")
    result["eve_accuracy"].loc[{"tx_power_db": 10}] = np.nan
    result["eve_accuracy"].loc[{"tx_power_db": 20, "seed": 1}] = np.nan
    figure = sliced(result, **EVE)
    assert_allclose(figure.axes[0].lines[0].get_ydata(), [0.505, np.nan, 0.7])
    assert_allclose(figure.axes[0].collections[1].get_segments()[0], [[0, 0.5], [0, 0.51]])  # a bar, for a lone point
    assert "1 to 2 of the 2 seeds" in notes(figure)
    assert "1 of 3 points have no value" in notes(figure)


def test_infinite_values_are_counted():
    result = eavesdropper({"tx_power_db": [0, 10]})
    result["key_power_db"] = ("tx_power_db", [-np.inf, 3])
    assert "Infinite, and not drawn: 1 of 2" in notes(sliced(result, x="tx_power_db", y=["key_power_db"]))


def test_a_curve_never_joins_unlike_members_of_a_paired_group():
    result = transfer({"case": {"attack": ["fgsm", "bim", "fgsm"], "budget": [0.03, 0.02, 0.01]}})
    drawn = lines(sliced(result, x="budget").axes[0])
    assert_allclose(drawn["fgsm"].get_xydata(), [[0.01, 0.49], [0.03, 0.47]])
    assert_allclose(drawn["bim"].get_xydata(), [[0.02, 0.08]])


def test_seeds_paired_with_another_parameter_are_not_averaged():
    result = eavesdropper({"tx_power_db": [0, 10], "run": {"seed": [0, 1], "alpha": [0.5, 1]}})
    with pytest.raises(InputError, match="left over"):
        figures(result, **EVE)


def test_an_attack_keeps_its_colour_when_others_are_left_out():
    result = eavesdropper({"attack": ["mine", "none", "yours", "theirs"], "tx_power_db": [0, 10]})
    whole = lines(sliced(result, **EVE, hue=["attack"]).axes[0])
    part = lines(sliced(result, **EVE, hue=["attack"], selections=["attack=None,theirs"]).axes[0])
    assert len({line.get_color() for line in whole.values()}) == 4
    assert [line.get_color() for line in part.values()] == [whole["none"].get_color(), whole["theirs"].get_color()]


def test_a_heat_map_has_its_values_under_its_labels():
    selections = ["attack=FGSM", "alpha=.5"]
    figure = sliced(eavesdropper(GRID), x="tx_power_db", y=["alpha_hat_ratio"], selections=selections)
    image = panel(figure, "Bob").images[0]
    assert_allclose(image.get_array(), [[0.4, 0.5, 0.6], [0.5, 0.6, 0.7]])
    assert [(t.get_position()[1], t.get_text()) for t in figure.axes[0].get_yticklabels()] == [(0, "0.8"), (1, "1")]
    assert "attack = fgsm" in notes(figure)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (EVE | {"hue": ["attack"]}, "alpha is left over.*--sel alpha=1,"),
        ({"x": "tx_powr_db"}, "did you mean 'tx_power_db'"),
        ({"selections": ["attack=fgms"]}, "did you mean 'fgsm'"),
        ({"selections": ["alpha=0.7"]}, "choose from 0.5, 1"),
        ({"selections": ["beta=0.9"]}, "choose from 0.5"),
        ({"selections": ["alpha"]}, "NAME=VALUE"),
        ({"selections": ["predicted=BPSK"]}, "need every predicted"),
        ({"y": ["eve_accuracy"]}, "needs --x"),
        ({"x": "beta"}, "has one value"),
        ({"x": "eve_accuracy"}, "is a variable"),
        ({"x": "alpha", "y": ["alpha"]}, "different things"),
        ({"x": "alpha_hat_ratio", "y": ["eve_accuracy"]}, "does not depend on alpha_hat_ratio"),
        ({"x": "tap", "y": ["key_taps"]}, "is complex"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        figures(eavesdropper(GRID), **options)
