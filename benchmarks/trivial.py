"""A study whose cells cost nothing, so that only the engine is timed."""

from amc_sweep import Parameter, Study, TableStage, Variable


def add(x, y):
    return {"total": x + y}


def wire(p):
    table = TableStage("add", "trivial:add", ("x", "y"))(x=p.x, y=p.y)
    return {"total": Variable(table, "total", "Total"), "status": Variable(table, "status", "Status")}


STUDY = Study(
    "trivial", "Adds two numbers.", [Parameter.real("x", 0, "One"), Parameter.real("y", 0, "The other")], wire
)
