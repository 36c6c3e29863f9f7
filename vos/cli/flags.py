"""How settings become flags, and the headings under which `--help` lists those for experts."""

from collections.abc import Collection
from typing import Annotated, TypeVar

from cyclopts import Group, Parameter

from vos.core.settings.base import Settings
from vos.core.settings.propagate import PropagateSettings
from vos.core.settings.training import TrainingSettings

S = TypeVar("S", bound=Settings)

Switch = Annotated[bool, Parameter(negative="", show_default=False)]
"""A flag with no `--no-` form."""
EACH_FIELD = Parameter(name="*", negative_iterable="", consume_multiple=True)
"""Makes a flag of each field of a settings argument."""

_EVERYDAY = {"preset", "encoder", "steps", "minutes", "seed", "device", "precision"}
_EXPERT: dict[type[Settings], str] = {
    PropagateSettings: "Expert: matching, in the fast and accurate presets",
    TrainingSettings: "Expert: optimiser and checkpoints",
}


def group_flags(settings: type[S], headings: dict[str, Collection[str]] | None = None) -> type[S]:
    """Put the tracker's and the loop's expert fields under their headings, after the command's own `headings`.

    It marks the class's fields, so give it a subclass that only the command uses.
    """
    shared = {
        heading: base.model_fields.keys() - _EVERYDAY for base, heading in _EXPERT.items() if issubclass(settings, base)
    }
    for position, (heading, names) in enumerate({**(headings or {}), **shared}.items()):
        marker = Parameter(group=Group(heading, sort_key=position))
        for name in names:
            field = settings.model_fields[name]
            field.metadata = [*field.metadata, marker]
    return settings
