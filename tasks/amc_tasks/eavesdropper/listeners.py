"""Wires the trainings of Eve's and Bob's classifiers: the one they share, and those that go on from it for a key."""

from amc_sweep import Column, Settings, Value, bind, either, first_given
from amc_tasks.eavesdropper.eves.catalogue import Eve
from amc_tasks.eavesdropper.keys.catalogue import Key
from amc_tasks.wiring.channels import ChosenChannel
from amc_tasks.wiring.classifiers import Trained, Trainer
from amc_tasks.wiring.own_models import is_own
from amc_tasks.wiring.sources import snr_range

_HERE = "amc_tasks.eavesdropper"
_FURTHER, _TWIN = 1, 2  # replicas: other noise than in the training that is continued, and other weights than Alice's
_STAND_IN = "compact"  # it lends its recipe to an Eve's own architecture, and replaces a model that cannot be trained


class Listeners:
    """All are trained on the channel that they will meet. `shared` is the one that keys are crafted against."""

    def __init__(self, p: Settings, trainer: Trainer, channel: ChosenChannel) -> None:
        self._p, self._trainer, self._reach = p, trainer, channel.reach
        self.link = bind(f"{_HERE}.link:Link", channel=channel.function, carrier_offset=p.carrier_offset)
        self.shared = self._train(p.model, self._reach, self._hearing())

    def model_of(self, eve: Eve) -> Column:
        if eve.architecture:
            return Column(_STAND_IN)
        model = self._p.model if eve.copies_alice else first_given(self._p.eve_model, self._p.model)
        return either(is_own(self._p, model), _STAND_IN, model) if eve.adapts or eve.copies_alice else model

    def eve(self, eve: Eve, view: Column, scheme: Column, pilot_share: Column, margin: Column) -> Column:
        """Where she adapts, her unkeyed training goes on for as long again, on keyed signals."""
        model, whole = self.model_of(eve), bool(eve.code and eve.hears_bursts)
        if eve.architecture:
            least_margin, plain = self._reach.clip(min=Key.margin), self._hearing(view=view, whole=whole)
            unkeyed = self._train(model, least_margin, plain, architecture=eve.architecture)
        else:
            unkeyed = self._train(model, self._reach, self._hearing(), replica=_TWIN * eve.copies_alice)
        if not eve.adapts:
            return unkeyed.classifier
        pilots = either(whole, pilot_share, None)
        keyed_hearing = self._hearing(scheme, pilots, view, whole)
        margin = margin if whole else either(scheme, margin, self._reach)
        keyed = self._train(model, margin, keyed_hearing, _FURTHER, unkeyed.weights, eve.architecture)
        is_news = scheme.notnull() | pilots.notnull() | bool(eve.code and not eve.architecture)
        return either(is_news, keyed.classifier, unkeyed.classifier)

    def bob(self, scheme: Column, pilot_share: Column, receiver: Column, margin: Column) -> Column:
        """`scheme` is that of any key but an additive one, whose subtraction leaves nothing to retrain for."""
        adapts = (self._p.bob == "retrained") & scheme.notnull()
        if not adapts.any():
            return self.shared.classifier
        link = bind(self.link, scheme=scheme, pilot_share=pilot_share)
        present = self._present("rehearsal", link, receiver=receiver)
        keyed = self._train(self._p.model, margin, present, _FURTHER, self.shared.weights)
        return either(adapts, keyed.classifier, self.shared.classifier)

    def _hearing(
        self, scheme: Value = None, pilot_share: Value = None, view: Value = None, whole: bool = False
    ) -> Column:
        link = bind(self.link, scheme=scheme, pilot_share=pilot_share)
        return self._present("practice", link, view=view, hears_bursts=whole)

    def _present(self, module: str, link: Column, **others: Value) -> Column:
        return bind(f"{_HERE}.{module}:present", link=link, snr_db=snr_range(self._p, "train_snr_db"), **others)

    def _train(
        self,
        model: Column,
        margin: Column,
        present: Column,
        replica: int = 0,
        start: Value = None,
        architecture: str | None = None,
    ) -> Trained:
        return self._trainer.train(
            model, margin=margin, present=present, replica=replica, start=start, own_architecture=bind(architecture)
        )
