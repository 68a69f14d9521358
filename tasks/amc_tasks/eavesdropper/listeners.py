"""Wires the classifiers of Eve and Bob: the one they share, and those trained for a key."""

from amc_sweep import Column, Settings, bind, each, only
from amc_tasks import wiring
from amc_tasks.eavesdropper.parameters import EPOCHS
from amc_tasks.sources import Sources, snr_range

_HERE = "amc_tasks.eavesdropper"


class Listeners:
    """All are trained on the channel that they will meet. `shared` is the one that keys are crafted against."""

    def __init__(self, p: Settings, data: Sources) -> None:
        self._p, self._data, self._epochs = p, data, p.default("epochs", EPOCHS)
        k_factor = each(lambda name, k: {"awgn": None, "rayleigh": 0, "rician": k}[name], p.channel, p.rician_k)
        self.channel = {
            "k_factor": k_factor if (p.channel != "awgn").any() else None,
            "carrier_offset": p.carrier_offset,
        }
        self._architecture = p.pick("model")
        self.shared = self._train(self._architecture)

    def eve(self, scheme: Column, margin: Column) -> dict[str, Column]:
        """Her classifier, and what she does to a frame first."""
        p = self._p
        architecture = p.pick("model", each(lambda own, alices: own or alices, p.eve_model, p.model))
        equalise = only(bind(f"{_HERE}.equaliser:equalise"), p.eve == "equalising")
        adapts = (p.eve == "equalising") | ((p.eve == "retrained") & scheme.notnull())
        return {
            "classifier": self._adapted(architecture, adapts, scheme, margin, equalise=equalise),
            "equalise": equalise,
        }

    def bob(self, scheme: Column, margin: Column) -> Column:
        """`scheme` is that of a filter key. Subtraction leaves his noise white, and nothing to retrain for."""
        adapts = (self._p.bob == "retrained") & scheme.notnull()
        return self._adapted(self._architecture, adapts, scheme, margin, undo=True)

    def _adapted(self, architecture: Column, adapts: Column, scheme: Column, margin: Column, **how: Column) -> Column:
        """Where a listener adapts, the unkeyed training goes on for as long again, on keyed signals."""
        unkeyed = self._train(architecture)
        if not adapts.any():
            return unkeyed.classifier
        margin = each(lambda margin, scheme: margin if scheme else 0, margin, scheme)
        keyed = self._train(architecture, scheme, margin, unkeyed.weights, **how)
        return each(lambda adapts, *both: both[adapts], adapts, unkeyed.classifier, keyed.classifier)

    def _train(
        self,
        architecture: Column,
        scheme: Column = None,
        margin: Column = 0,
        start: Column = None,
        undo: bool = False,
        equalise: Column = None,
    ) -> wiring.Trained:
        link, snr_db = bind(f"{_HERE}.link:Link", scheme=scheme, **self.channel), snr_range(self._p, "train_snr_db")
        present = bind(f"{_HERE}.practice:present", link=link, snr_db=snr_db, undo=undo, equalise=equalise)
        frames, validation = self._data.train(margin=margin), self._data.validation(margin=margin)
        replica = 0 if start is None else 1  # other noise than in the training that it continues
        return wiring.train(
            self._p, architecture, frames, validation, self._epochs, present=present, replica=replica, start=start
        )
