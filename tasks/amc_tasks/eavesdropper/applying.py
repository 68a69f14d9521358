"""Where each setting applies, and the notes that say where it does not, so that none is silently ignored."""

from collections.abc import Iterator
from typing import Any

from amc_sweep import Column, Settings, Value, attribute, each, either
from amc_tasks.eavesdropper.alice import Alice
from amc_tasks.eavesdropper.eves.catalogue import BEST, EVES, Eve
from amc_tasks.eavesdropper.keys.catalogue import HOPPING, Key
from amc_tasks.eavesdropper.parameters import PARAMETERS
from amc_tasks.wiring.channels import ChosenChannel

_DEFAULTS = {parameter.name: parameter.default for parameter in PARAMETERS}


class Applying:
    """The wiring withholds a setting by the same rule that makes the note, so the two cannot disagree."""

    def __init__(self, p: Settings, alice: Alice, channel: ChosenChannel) -> None:
        self._p, key, kind = p, p.options("attack"), alice.kind
        has_pilots, is_block, crafted_on = alice.pilot_share.notnull(), kind == "block", attribute(key, "crafted_on")
        no_subtraction = ~alice.is_additive, "Bob subtracts nothing, so he needs no gain to undo the key"
        estimated = has_pilots, "with pilots Bob estimates it"
        is_deaf_to_phase = ~alice.is_additive & ~each(_feels_phase, key)
        inverts = (kind == "fir") | ((is_block | has_pilots) & ~channel.is_flat)
        eves = each(Eve.of, p.options("eve"))
        is_best = p.eve == BEST
        best_records = each(lambda kind: any(e.records and kind in e.against for e in map(Eve.of, EVES.values())), kind)
        is_against = each(lambda eve, kind: kind in eve.against, eves, kind)
        is_idle = ~is_against & (attribute(eves, "records") | attribute(eves, "code").isnull())
        has_own_model = attribute(eves, "copies_alice") | attribute(eves, "architecture").notnull()
        # For each parameter: where it does nothing, and why.
        self._exceptions: dict[str, list[tuple[Column, str]]] = {
            "key_scope": [(attribute(key, "always_universal"), "the key is the same for all classes")],
            "design_snr_db": [(crafted_on != "classifier", "the key is crafted against no classifier")],
            "craft_frames": [(crafted_on == "nothing", "the key is crafted on no frames")],
            "alpha_hat_ratio": [no_subtraction, estimated],
            "alpha_hat_std": [no_subtraction, estimated],
            "phase_error_deg": [(is_deaf_to_phase, "a phase passes through Bob's inverse unchanged"), estimated],
            "sync_error": [
                (~alice.is_additive & ~is_block & ~has_pilots, "a delay passes through Bob's inverse unchanged")
            ],
            "bob_inverse": [(~inverts, "Bob inverts no filter that amplifies noise")],
            "bob": [(kind.isin(["none", "additive"]), "Bob's noise stays white, so there is nothing to retrain for")],
            "eve": [(is_idle, "this Eve can do nothing about it, and is the naive one")],
            "eve_model": [(has_own_model, "this Eve has Alice's architecture, or one of her own")],
            "eve_capture": [
                (
                    either(is_best, ~best_records, ~attribute(eves, "records") | is_idle),
                    "no Eve learns the key from a capture",
                )
            ],
        }
        # A parameter that none of the grid's keys takes is pointed out by the engine.
        for name in dict.fromkeys(own.name for entry in key.values.flat for own in entry.parameters):
            self._exceptions[name] = [(p.passed_to("attack", name).isnull(), "the key has no such parameter")]

    def where(self, name: str, column: Column, otherwise: Value) -> Column:
        """The column where the parameter `name` applies. If that is nowhere, it has none of the column's axes."""
        for is_exception, _ in self._exceptions[name]:
            if is_exception.any():
                column = either(is_exception, otherwise, column)
        return column

    def notes(self) -> Iterator[str]:
        for name, exceptions in self._exceptions.items():
            if not self._p.given(name):
                continue
            is_set = each(_differs, getattr(self._p, name), _DEFAULTS.get(name))
            for is_exception, reason in exceptions:
                keys = either(is_set & is_exception, self._p.attack, None)
                if names := ", ".join(dict.fromkeys(key for key in keys.values.flat if isinstance(key, str))):
                    yield f"{name} does not apply with attack {names}: {reason}"


def _feels_phase(key: Key) -> bool:
    """A linear inverse cannot. `mixing` reads a burst's scale from a phase, and a plugin's scheme may do anything."""
    return key.kind == "block" and key.scheme != HOPPING


def _differs(value: Any, default: Any) -> bool:
    return value is not None and value != default
