import json

from support import invoke

from amc_sweep.grids.request import Request
from amc_sweep.planning.plan import make_plan


def planned(lab, study, **sections):
    (lab.folder / "grid.yaml").write_text(json.dumps({"study": study, **sections}))
    return json.loads(invoke("plan", "grid.yaml", "--json").stdout)


def test_a_recipes_defaults_follow_the_model_and_the_grid_overrules_them(lab):
    names = ("model", "epochs", "optimiser", "learning_rate", "batch_size")

    def recipe(study, **sections):
        return [planned(lab, study, **sections)["parameters"][name] for name in names]

    assert recipe("eavesdropper") == ["compact", 8, "muon", 0.03, 256]
    assert recipe("eavesdropper", fixed={"model": "cnn"}) == ["cnn", 16, "adam", 0.002, 64]
    assert recipe("transfer") == ["cnn", 75, "adam", 0.001, 64]
    assert recipe("eavesdropper", fixed={"train_frames": 640})[1] == 40  # 20 steps an epoch
    both = recipe("transfer", axes={"model": ["cnn", "compact"]}, fixed={"epochs": 3})
    assert both[1:] == [3, ["adam", "muon"], [0.001, 0.03], [64, 256]]


def test_eves_own_model_has_its_own_recipe(lab):
    planned(lab, "eavesdropper", fixed={"eve_model": "cnn"})
    plan = make_plan(Request.from_file("grid.yaml"), "cache", print)
    recipes = {
        (parcel.arguments["optimiser"], parcel.arguments["epochs"]) for parcel in plan.parcels if parcel.stage.trains
    }
    assert recipes == {("muon", 8), ("adam", 16)}


def test_a_plugins_model_keeps_its_batch_whole(lab):
    """BatchNorm would see other statistics in a piece, and nn.Dropout shares one generator among threads."""
    (lab.folder / "own.py").write_text(
        "from amc_sweep import Option\nfrom amc_tasks.models.catalogue import MODELS\n"
        "MODELS['own'] = Option('own:build', '')\nbuild = None\n"
    )
    planned(lab, "transfer", plugins=["own.py"], axes={"model": ["cnn", "own"]}, fixed={"batch_size": 512})
    plan = make_plan(Request.from_file("grid.yaml"), "cache", print)
    assert sorted(parcel.arguments["pieces"] for parcel in plan.parcels if parcel.stage.trains) == [1, 32]
