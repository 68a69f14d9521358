"""Wires the classifiers of Eve and Bob: the one they share, and those trained for a key."""

from amc_sweep import Column, Settings, bind, each, only
from amc_tasks.eavesdropper.parameters import RECIPE
from amc_tasks.wiring import classifiers
from amc_tasks.wiring.sources import Sources, snr_range

_HERE = "amc_tasks.eavesdropper"


class Listeners:
    """All are trained on the channel that they will meet. `shared` is the one that keys are crafted against."""

    def __init__(self, p: Settings, data: Sources) -> None:
        self._p, self._trainer = p, classifiers.Trainer(p, data, lambda model, features: RECIPE)
        k_factor = each(lambda name, k: {"awgn": None, "rayleigh": 0, "rician": k}[name], p.channel, p.rician_k)
        self.channel = {
            "k_factor": k_factor if (p.channel != "awgn").any() else None,
            "carrier_offset": p.carrier_offset,
        }
        self.eve_model = each(lambda own, alices: own or alices, p.eve_model, p.model)
        self.shared = self._train(p.model)

    def eve(self, scheme: Column, margin: Column) -> dict[str, Column]:
        """Her classifier, and what she does to a frame first."""
        p = self._p
        equalise = only(bind(f"{_HERE}.equaliser:equalise"), p.eve == "equalising")
        adapts = (p.eve == "equalising") | ((p.eve == "retrained") & scheme.notnull())
        return {
            "classifier": self._adapted(self.eve_model, adapts, scheme, margin, equalise=equalise),
            "equalise": equalise,
        }

    def bob(self, scheme: Column, margin: Column) -> Column:
        """`scheme` is that of a filter key. Subtraction leaves his noise white, and nothing to retrain for."""
        adapts = (self._p.bob == "retrained") & scheme.notnull()
        return self._adapted(self._p.model, adapts, scheme, margin, undo=True)

    def _adapted(self, model: Column, adapts: Column, scheme: Column, margin: Column, **how: Column) -> Column:
        """Where a listener adapts, the unkeyed training goes on for as long again, on keyed signals."""
        unkeyed = self._train(model)
        if not adapts.any():
            return unkeyed.classifier
        margin = each(lambda margin, scheme: margin if scheme else 0, margin, scheme)
        keyed = self._train(model, scheme, margin, unkeyed.weights, **how)
        return each(lambda adapts, *both: both[adapts], adapts, unkeyed.classifier, keyed.classifier)

    def _train(
        self,
        model: Column,
        scheme: Column = None,
        margin: Column = 0,
        start: Column = None,
        undo: bool = False,
        equalise: Column = None,
    ) -> classifiers.Trained:
        link, snr_db = bind(f"{_HERE}.link:Link", scheme=scheme, **self.channel), snr_range(self._p, "train_snr_db")
        present = bind(f"{_HERE}.practice:present", link=link, snr_db=snr_db, undo=undo, equalise=equalise)
        replica = 0 if start is None else 1  # other noise than in the training that it continues
        return self._trainer.train(model, margin=margin, present=present, replica=replica, start=start)
