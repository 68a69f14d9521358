"""Wires how a classifier's answers are judged, and the variables that report on them."""

from collections.abc import Sequence

from amc_sweep import Column, InputError, Parameter, Settings, Table, Value, Variable, bind, together
from amc_tasks.metrics.catalogue import METRICS, Metric

__all__ = ["PARAMETERS", "Scoring"]

PARAMETERS = [
    Parameter.real(
        "ci_half_width",
        None,
        "Half-width of the accuracy's interval at which a cell stops. `test_frames` is then the most that it uses",
        gt=0,
        lt=0.5,
    ),
    Parameter.choice("metrics", None, "More variables to report beside each accuracy", METRICS).as_list(0, 100),
]


class Scoring:
    """For a study that has `PARAMETERS`."""

    def __init__(self, p: Settings, classes: Sequence[str]) -> None:
        chosen = p.metrics.item()
        self._p, self._classes = p, classes
        self._fields = {name: f"metric {name}" for name in (chosen if isinstance(chosen, tuple) else ())}

    def judge(self, classifier: Value) -> Column:
        """For a table stage, which calls it as `judge(hear, frames)` for each row: see `metrics.judging`."""
        metrics = together(*(together(field, self._p.pick("metrics", name)) for name, field in self._fields.items()))
        return bind(
            "amc_tasks.metrics.judging:judge", classifier=classifier, half_width=self._p.ci_half_width, metrics=metrics
        )

    def variables(self, table: Table, prefix: str, whose: str, **others: Variable) -> dict[str, Variable]:
        """An accuracy, its companions, `others` and the grid's metrics. `whose` starts their long names."""
        by_class = {"modulation": self._classes, "predicted": self._classes}
        scores = [
            Variable(table, "accuracy", f"{whose} accuracy"),
            Variable(table, "accuracy_low", f"{whose} accuracy, lower end of the 95% interval"),
            Variable(table, "accuracy_high", f"{whose} accuracy, upper end of the 95% interval"),
            Variable(table, "count", f"{whose} test frames", "frames"),
            Variable(table, "confusion", f"{whose} answers by true class", "frames", by_class),
            Variable(table, "status", f"{whose} status"),
        ]
        variables = {f"{prefix}{variable.field}": variable for variable in scores} | others
        for name, field in self._fields.items():
            if prefix + name in variables or not name.isidentifier():
                raise InputError(
                    f"a metric cannot be called {name}; give it a name of one word, and a new one", "metrics"
                )
            metric = Metric.of(METRICS[name])
            variables[prefix + name] = Variable(table, field, f"{whose} {metric.help}", metric.units)
        return variables
