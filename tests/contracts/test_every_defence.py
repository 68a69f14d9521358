import pytest

from amc_tasks.transfer.defences.catalogue import DEFENCES


@pytest.mark.parametrize("name", DEFENCES)
def test_it_still_classifies_and_hides_no_gradients(name, run_transfer):
    """A white box must come near a transferred attack, beat noise by far, and win given enough power."""
    fixed = {
        "model": "compact",
        "defence": name,
        "defence_budget": 0.01,
        "epochs": 12,
        "smoothing_draws": 4,
        "restarts": 1,
    }
    swept = run_transfer(fixed, attack=["noise", "pgd"], source=["iq", "self"], budget=[0.02, 0.1])
    white_box = swept["accuracy"].sel(attack="pgd", source="self")
    assert swept["clean_accuracy"] > 0.9
    assert (white_box <= swept["accuracy"].sel(attack="pgd", source="iq") + 0.1).all()
    assert (white_box < swept["accuracy"].sel(attack="noise", source="self") - 0.2).all()
    assert white_box.sel(budget=0.1) < 0.02
