"""Wires the classifiers of Eve and Bob: the one they share, and those trained for a key."""

from amc_sweep import Column, Settings, Value, bind, either, first_given, only
from amc_tasks.wiring.channels import ChosenChannel
from amc_tasks.wiring.classifiers import Trained, Trainer
from amc_tasks.wiring.sources import snr_range


class Listeners:
    """All are trained on the channel that they will meet. `shared` is the one that keys are crafted against."""

    def __init__(self, p: Settings, trainer: Trainer, channel: ChosenChannel) -> None:
        self._p, self._trainer, self._reach = p, trainer, channel.reach
        self.link = bind("amc_tasks.eavesdropper.link:Link", channel=channel.function, carrier_offset=p.carrier_offset)
        self.eve_model = first_given(p.eve_model, p.model)
        self.eve_equaliser = only(bind("amc_tasks.channels.equaliser:equalise"), p.eve == "equalising")
        self.shared = self._train(p.model, margin=channel.reach)

    def eve(self, scheme: Column, margin: Column) -> Column:
        adapts = (self._p.eve == "equalising") | ((self._p.eve == "retrained") & scheme.notnull())
        return self._adapted(self.eve_model, adapts, scheme, margin, undo=False, equalise=self.eve_equaliser)

    def bob(self, scheme: Column, margin: Column) -> Column:
        """`scheme` is that of a filter key. Subtraction leaves his noise white, and nothing to retrain for."""
        adapts = (self._p.bob == "retrained") & scheme.notnull()
        return self._adapted(self._p.model, adapts, scheme, margin, undo=True, equalise=None)

    def _adapted(
        self, model: Column, adapts: Column, scheme: Column, margin: Column, undo: bool, equalise: Value
    ) -> Column:
        """Where a listener adapts, the unkeyed training goes on for as long again, on keyed signals."""
        unkeyed = self._train(model, margin=self._reach)
        if not adapts.any():
            return unkeyed.classifier
        keyed = self._train(model, either(scheme, margin, self._reach), scheme, unkeyed.weights, undo, equalise)
        return either(adapts, keyed.classifier, unkeyed.classifier)

    def _train(
        self,
        model: Column,
        margin: Column,
        scheme: Value = None,
        start: Value = None,
        undo: bool = False,
        equalise: Value = None,
    ) -> Trained:
        link, snr_db = bind(self.link, scheme=scheme), snr_range(self._p, "train_snr_db")
        present = bind(
            "amc_tasks.eavesdropper.practice:present", link=link, snr_db=snr_db, undo=undo, equalise=equalise
        )
        replica = 0 if start is None else 1  # other noise than in the training that it continues
        return self._trainer.train(model, margin=margin, present=present, replica=replica, start=start)
