"""Wires Eve: which Eves are tried at each point, what they hear, and the variables that report on them."""

from functools import partial
from typing import Any

from amc_sweep import (
    Column,
    InputError,
    Settings,
    TableStage,
    Variable,
    each,
    either,
    first_given,
    only,
    together,
    warm,
)
from amc_tasks.core.randomness import rng
from amc_tasks.eavesdropper import efforts
from amc_tasks.eavesdropper.alice import Alice
from amc_tasks.eavesdropper.applying import Applying
from amc_tasks.eavesdropper.eves.catalogue import BEST, EVES, Eve
from amc_tasks.eavesdropper.keys.catalogue import KINDS
from amc_tasks.eavesdropper.listeners import Listeners
from amc_tasks.eavesdropper.parameters import EVE_CAPTURE
from amc_tasks.wiring.scoring import Scoring
from amc_tasks.wiring.sources import FrameSet, Sources

_MOST_FOR_CHOOSING = 2000  # validation frames of a class, all of which a cell holds as whole bursts
_MODULE = "amc_tasks.eavesdropper.eve"
_EVE = TableStage("eve", f"{_MODULE}:listen", ("signal_db", "key_db"), gpu=True, sized_by=efforts.SIZED_BY)


def wire_eve(
    p: Settings, data: Sources, alice: Alice, listeners: Listeners, scoring: Scoring, applying: Applying
) -> dict[str, Variable]:
    p.pick("eve")  # records her own parameters' defaults
    eves = {name: _checked(name, Eve.of(entry)) for name, entry in EVES.items() if name != BEST}
    kind, is_best = either(alice.sent, alice.kind, "none"), p.eve == BEST
    named = applying.where("eve", p.eve, "naive")
    is_tried = {name: either(is_best, kind.isin(eve.against), named == name) for name, eve in eves.items()}

    def candidate(name: str, eve: Eve) -> Column | None:
        if not is_tried[name].any():
            return None
        view = p.pick("eve", name)
        classifier = listeners.eve(eve, view, alice.sent, alice.pilot_share, alice.margin)
        fields = together(classifier, scoring.judge(classifier), view, eve.hears_bursts, eve.records, eve.adapts)
        return only(fields, is_tried[name])

    def where_any(names: list[str]) -> Column:
        return each(lambda *tried: any(tried), *(is_tried[name] for name in names if is_tried[name].any()))

    whole = where_any([name for name, eve in eves.items() if eve.code and eve.hears_bursts])
    records = where_any([name for name, eve in eves.items() if eve.records])
    validates = is_best | (where_any([name for name, eve in eves.items() if eve.adapts]) & (p.eve_frames > 1))

    def link(frames: FrameSet, seed: Column) -> Column:
        sent = {"scheme": alice.sent, "pilot_share": either(whole, alice.pilot_share, None)}
        return warm(listeners.link, frames=frames.frames, receiver="eve", seed=seed, **sent)

    # Noise, fading and hops are named by seed and class, so each set of frames needs a seed of its own.
    test, validation = data.test(margin=alice.margin), data.validation(margin=alice.margin, most=_MOST_FOR_CHOOSING)
    trial = warm(f"{_MODULE}:Hearing", link=link(validation, each(partial(_seed_for, "trial"), p.seed)), whole=whole)
    count = _capture_count(p, data, records)
    recorded = data.train(margin=alice.margin, most=-(-count // len(data.classes)))
    recorder = warm(
        f"{_MODULE}:Recorder", link=link(recorded, each(partial(_seed_for, "capture"), p.seed)), count=count, kind=kind
    )
    table = _EVE(
        efforts.eve(
            [(listeners.model_of(eve), is_tried[name]) for name, eve in eves.items()], test, validation, validates
        ),
        candidates=each(_trimmed, *map(candidate, eves, eves.values())),
        hearing=warm(f"{_MODULE}:Hearing", link=link(test, p.seed), whole=whole),
        validation=either(validates, trial, None),
        recorder=either(records, recorder, None),
        unkeyed=either(records, validation.frames, None),
        frames_per_answer=p.eve_frames,
        **alice.powers.received(p.default("eve_alpha", p.alpha)),
    )

    own = {
        "eve_information_bits": Variable(
            table, "information_bits", "Information in Eve's answer about the class", "bit"
        )
    }
    if is_best.any():
        meanings = {
            "chosen": "Whether this Eve was the one chosen",
            "candidate_accuracy": "Each Eve's accuracy",
            "candidate_validation_accuracy": "Each Eve's accuracy on validation frames",
        }
        own |= {f"eve_{f}": Variable(table, f, text, inner={"candidate": list(eves)}) for f, text in meanings.items()}
    return scoring.variables(table, "eve_", "Eve's", **own)


def _checked(name: str, eve: Eve) -> Eve:
    if not set(eve.against) <= set(KINDS):
        raise InputError(f"the Eve {name} must be `against` some of {', '.join(KINDS)}, not {eve.against}", "eve")
    if eve.records and (eve.adapts or eve.architecture):
        raise InputError(f"the Eve {name} records, so she can neither adapt nor have an architecture of her own", "eve")
    return eve


def _capture_count(p: Settings, data: Sources, records: Column) -> Column:
    """By default, no more than there surely are. Of a recording, planning knows only the largest class."""
    train = data.train()
    held = either(data.is_synthetic, train.samples // data.length, train.samples // data.length // len(data.classes))
    if (records & (p.eve_capture > train.samples // data.length)).any():
        raise InputError(
            "eve_capture must not exceed the training frames of all classes; raise train_frames", "eve_capture"
        )
    usual = each(min, EVE_CAPTURE, held)
    p.default("eve_capture", either(records, usual, None))
    return first_given(p.eve_capture, usual)


def _seed_for(purpose: str, seed: int) -> int:
    return int(rng(seed, purpose).integers(2**52))


def _trimmed(*candidates: Any) -> tuple[Any, ...]:
    """So that a plugin's Eve changes no cell in which she is not tried."""
    return candidates[: max(place for place, candidate in enumerate(candidates) if candidate) + 1]
