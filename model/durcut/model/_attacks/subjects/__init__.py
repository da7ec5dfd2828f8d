"""The five systems, each as published and as repaired, in the order of the table's columns."""

from . import dog, rollbaccine

DESIGNS = {design.name: design for module in (rollbaccine, dog) for design in module.DESIGNS}
