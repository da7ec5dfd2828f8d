"""The five systems, each as published and as repaired, in the order of the table's columns."""

from . import anchor, bfs, counters, dog, rollbaccine

DESIGNS = {
    design.name: design
    for module in (rollbaccine, counters, anchor, dog, bfs)
    for design in module.DESIGNS
}
