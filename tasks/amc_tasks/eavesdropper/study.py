"""Wires the `eavesdropper` study.

frames ─▶ Alice's key ─┬▶ channel ─▶ Eve classifies
                       └▶ channel ─▶ Bob undoes the key, classifies and demodulates
"""

from amc_sweep import Settings, Study, TableStage, Variable
from amc_tasks.eavesdropper import efforts
from amc_tasks.eavesdropper.alice import Alice
from amc_tasks.eavesdropper.applying import Applying
from amc_tasks.eavesdropper.cautions import cautions, refuse_bad_input
from amc_tasks.eavesdropper.listeners import Listeners
from amc_tasks.eavesdropper.parameters import PARAMETERS, RECIPE, SYNTHETIC
from amc_tasks.eavesdropper.wire_bob import wire_bob
from amc_tasks.eavesdropper.wire_eve import wire_eve
from amc_tasks.wiring.channels import ChosenChannel
from amc_tasks.wiring.classifiers import Trainer
from amc_tasks.wiring.scoring import Scoring
from amc_tasks.wiring.sections import SECTIONS
from amc_tasks.wiring.sources import Sources

_EMISSION = TableStage(
    "emission", "amc_tasks.eavesdropper.antenna:measure", ("key_over_signal_db",), sized_by=efforts.SIZED_BY
)


def wire(p: Settings) -> dict[str, Variable]:
    data, channel = Sources(p, SYNTHETIC, unit_power=True), ChosenChannel.of(p)
    refuse_bad_input(p, data)
    trainer, scoring = Trainer(p, data, RECIPE), Scoring(p, data.classes)
    listeners = Listeners(p, trainer, channel)
    alice = Alice(p, data, against=listeners.shared, least_margin=channel.reach)
    applying = Applying(p, alice, channel)
    p.notes += [*applying.notes(), *cautions(p, data, channel, alice)]
    return {
        **wire_eve(p, data, alice, listeners, scoring, applying),
        **wire_bob(p, data, channel, alice, listeners, scoring, applying),
        **_emission(p, data, alice),
        **alice.variables(),
        **trainer.variables(listeners.shared),
    }


def _emission(p: Settings, data: Sources, alice: Alice) -> dict[str, Variable]:
    test, by_class = data.test(margin=alice.margin), {"modulation": data.classes}
    table = _EMISSION(
        efforts.emission(test),
        frames=test.frames,
        scheme=alice.sent,
        pilot_share=alice.pilot_share,
        has_joins=(alice.kind == "block") | alice.pilot_share.notnull(),
        seed=p.seed,
        key_over_signal_db=alice.powers.key_over_signal_db,
    )
    return {
        "papr_db": Variable(table, "papr_db", "Alice's peak-to-average power ratio", "dB", by_class),
        "out_of_band_db": Variable(table, "out_of_band_db", "Share of Alice's power out of band", "dB", by_class),
    }


STUDY = Study(
    "eavesdropper",
    "Alice hides her modulation from Eve with an additive or filter key, which Bob undoes (Berian et al.).",
    PARAMETERS,
    wire,
    figures="amc_tasks.eavesdropper.figures:draw",
    sections=SECTIONS,
    starter={
        "attack": "[none, noise, fgsm, rtgaf]",
        "tx_power_db": "{start: 0, stop: 20, step: 4}",
        "eve": "naive",
        "modulations": "[BPSK, QPSK, PAM4, GFSK]",
        "train_frames": "2000",
        "test_frames": "200",
    },
)
