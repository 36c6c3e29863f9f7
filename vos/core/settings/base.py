"""What every group of settings shares: validation, and layering over a TOML file."""

import tomllib
from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from vos.core.arguments import expand_home
from vos.core.errors import VosError
from vos.core.types import PathArg

FORMAT = 1
LIGHT_BACKBONE = "mobilenetv3_large_100.ra_in1k"
"""The default encoder of frame models and of the `fast` tracker."""

Device = str
"""`auto`, `cpu`, `mps`, `cuda` or `cuda:N`."""
Precision = Literal["auto", "fp32", "bf16"]


class Settings(BaseModel):
    """A field's docstring is its help text."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True)

    @field_validator("encoder", "second_encoder", "prompt_model", mode="before", check_fields=False)
    @classmethod
    def _expand_home(cls, value: object) -> object:
        return expand_home(value)

    @field_validator("classes", mode="before", check_fields=False)
    @classmethod
    def _wrap_single_class(cls, value: object) -> object:
        return (value,) if isinstance(value, str) else value

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        """The defaults as JSON values, which stand in for the settings that an older stored run lacks."""
        return cls.model_construct().model_dump(mode="json")

    @classmethod
    def load(cls, config: PathArg | None = None, given: "Settings | None" = None, **values: Any) -> Self:
        """Layer the file, then the fields set in `given`, then the `values` that are not None."""
        layers = {} if config is None else _read_toml(Path(config))
        for name, field in cls.model_fields.items():
            word = str(layers.get(name, "")).strip().lower()
            choices = {str(choice): choice for choice in _choices(field.annotation)}
            if word and (name == "device" or word in choices):
                layers[name] = choices.get(word, word)
        overrides = {} if given is None else given.model_dump(exclude_unset=True)
        overrides |= {
            name: str(value) if isinstance(value, Path) else value
            for name, value in values.items()
            if value is not None
        }
        try:
            return cls.model_validate(layers | overrides)
        except ValidationError as error:
            fault = error.errors()[0]
            name = ".".join(map(str, fault["loc"]))
            path = None if name.partition(".")[0] in overrides else config
            if fault["type"] == "extra_forbidden":
                remedy = f"Use one of: {', '.join(cls.model_fields)}."
                raise VosError(f"there is no setting '{name}'", remedy, path=path) from error
            raise VosError(
                f"setting {name} = {fault['input']!r} is not valid", f"{fault['msg']}.", path=path
            ) from error


def _choices(annotation: Any) -> list[str | int]:
    """What a `Literal` allows, which a file may write in any letter case, or in quotes."""
    parts = get_args(annotation)
    return [choice for part in parts for choice in ([part] if isinstance(part, str | int) else _choices(part))]


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise VosError(f"cannot be read ({error.strerror})", "Check the settings file's path.", path=path) from error
    except ValueError as error:
        remedy = "Write one `name = value` a line, with text in quotes and / between folders."
        raise VosError(f"is not UTF-8 TOML ({error})", remedy, path=path) from error
    values = {name.lower().replace("-", "_"): value for name, value in table.items()}
    if values.pop("format", FORMAT) != FORMAT:
        raise VosError("was written for a newer release", "Upgrade citrus-vos.", path=path)
    return values
