import itertools
import pkgutil

import pytest
from support import ROOT, invoke

import amc_sweep
from amc_sweep import Column, InputError, Option, Parameter, Settings, Study, bind, either, warm
from amc_sweep.caching import record
from amc_sweep.caching.cache import Cache
from amc_sweep.grids.grid import Grid
from amc_sweep.grids.request import Request
from amc_sweep.wiring.columns import plain

GAIN = Parameter.real("gain", 1, "")
KINDS = {
    "quiet": Option("amc_tasks.core.units:to_db", "", (GAIN,)),
    "loud": Option("amc_tasks.core.units:to_db", "", (GAIN.with_default(9),)),
}
STUDY = Study("own", "", [Parameter.choice("kind", "quiet", "", KINDS), Parameter.real("width", None, "")], dict)


def settings():
    grid = Grid(Request.from_dict({}), STUDY, [], {"kind": Column(["quiet", "loud"], dims="kind").astype(object)})
    return Settings(grid, Cache("/nonexistent"))


def test_the_order_of_calls_changes_neither_what_they_return_nor_what_is_recorded():
    calls = {
        "read": lambda p: (p.width.isnull().item(), p.gain.isnull().item()),
        "pick": lambda p: [bound.cache_key for bound in p.pick("kind").values],
        "passed": lambda p: p.passed_to("kind", "gain").values.tolist(),
        "default": lambda p: p.default("width", Column([3, 4], dims="kind")).values.tolist(),
        "another": lambda p: p.default("width", 4).item(),
    }
    outcomes = []
    for order in itertools.permutations(calls):
        p = settings()
        outcomes.append(
            {name: calls[name](p) for name in order}
            | {name: [*map(plain, own.values.flat)] for name, own in p.as_resolved().items()}
        )
    assert all(outcome == outcomes[0] for outcome in outcomes)
    assert (outcomes[0]["gain"], outcomes[0]["width"]) == ([1, 9], [None, 4])


def test_a_branch_that_is_never_taken_adds_no_axis():
    assert either(Column([True, True], dims="x"), 1, Column([2, 3], dims="y")).dims == ("x",)


def test_a_function_can_be_bound_in_two_steps():
    first = bind("amc_tasks.core.units:mean_power", samples=1)
    assert warm(first, axis=0).item() == warm("amc_tasks.core.units:mean_power", samples=1, axis=0).item()


def test_a_misspelt_function_is_refused_while_planning():
    with pytest.raises(InputError, match="units, unknown function 'to_bd'; did you mean 'to_db'"):
        bind("amc_tasks.core.units:to_bd")


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("Attack('own:rnu', '')", "unknown function 'rnu'; did you mean 'run'?"),
        ("Attack('own:run', '', kind='scalled')", "unknown kind of attack 'scalled'; did you mean 'scaled'?"),
    ],
)
def test_plan_refuses_a_slip_in_a_plugins_entry(lab, entry, words):
    (lab.folder / "own.py").write_text(
        "from amc_tasks.transfer.attacks.catalogue import ATTACKS, Attack\n"
        f"def run(victims): ...\nATTACKS['own'] = {entry}"
    )
    (lab.folder / "grid.yaml").write_text("study: transfer\nplugins: [own.py]\nfixed: {attack: own}")
    refusal = invoke("plan", "grid.yaml")
    assert (refusal.exit_code, words in refusal.stderr) == (2, True)


def test_only_declared_timings_are_left_out_of_a_checksum():
    def checksum(value, timings):
        return record.unpack(record.pack({"delay_seconds": value}, {}, {}, timings))[0].checksum

    assert checksum(1, ()) != checksum(2, ())
    assert checksum(1, ["delay_seconds"]) == checksum(2, ["delay_seconds"])


def public_modules():
    sources = [
        path for top in ("sweep", "tasks") for path in ROOT.glob(f"{top}/**/*.py") if "__all__" in path.read_text()
    ]
    return sorted(
        ".".join(path.relative_to(ROOT).with_suffix("").parts[1:]).removesuffix(".__init__") for path in sources
    )


@pytest.mark.parametrize("name", public_modules())
def test_every_public_function_and_class_says_what_it_is(name):
    module = pkgutil.resolve_name(name)
    for public in (getattr(module, own) for own in module.__all__):
        if getattr(public, "__module__", "").startswith("amc_"):
            assert public.__doc__ and not public.__doc__.startswith(f"{public.__name__}("), public


def test_dir_shows_the_api():
    assert {"submit", "Study", "each"} <= set(dir(amc_sweep)) == set(amc_sweep.__all__)
