"""The base class of every component of a saved model."""

from collections.abc import Callable, Iterator
from dataclasses import MISSING, Field, dataclass, field, fields
from typing import Any, ClassVar, dataclass_transform


def serialized_field(
    name: str,
    *,
    since_format: int = 1,
    default: Any = MISSING,
    default_factory: Callable[[], Any] | Any = MISSING,
) -> Any:
    """Declare a field of a `Serializable`.

    Args:
        name: The field's key in model.json. It never changes, whatever the attribute is called.
        since_format: The first format version that has the field. A field added to an existing class
            needs a default, which older models get. It is written only if it differs from that default,
            so a model that does not use it stays readable by older releases.
        default: As in `dataclasses.field`.
        default_factory: As in `dataclasses.field`.
    """
    metadata = {"serialized_name": name, "since_format": since_format}
    return field(default=default, default_factory=default_factory, metadata=metadata)


def _get_default(attribute: Field[Any]) -> Any:
    return attribute.default if attribute.default_factory is MISSING else attribute.default_factory()


@dataclass_transform(eq_default=False, field_specifiers=(serialized_field,))
@dataclass(eq=False)
class Serializable:
    """A dataclass of numbers, strings, arrays, ONNX bytes and other components.

    A subclass becomes a dataclass without a decorator. It must pass `serialized_name` (None for an abstract
    class) and declare each field with `serialized_field`, or its definition raises TypeError. Loading
    instantiates only the classes in `registry`.
    """

    registry: ClassVar[dict[str, type["Serializable"]]] = {}
    serialized_name: ClassVar[str | None] = None
    since_format: ClassVar[int] = 1

    def __init_subclass__(cls, *, serialized_name: str | None, since_format: int = 1) -> None:
        dataclass(eq=False)(cls)
        for attribute in fields(cls):
            if "serialized_name" not in attribute.metadata:
                raise TypeError(f"{cls.__name__}.{attribute.name} must be declared with serialized_field()")
            if attribute.metadata["since_format"] > since_format and _get_default(attribute) is MISSING:
                raise TypeError(
                    f"{cls.__name__}.{attribute.name} is newer than its class and needs a default"
                )
        cls.serialized_name, cls.since_format = serialized_name, since_format
        if serialized_name is not None and Serializable.registry.setdefault(serialized_name, cls) is not cls:
            raise TypeError(f"serialized_name {serialized_name!r} is already registered")

    @classmethod
    def from_serialized(cls, values: dict[str, Any]) -> "Serializable":
        """Build a component from `values`, which maps serialized field names to decoded values."""
        names = {attribute.metadata["serialized_name"]: attribute.name for attribute in fields(cls)}
        return cls(**{names[key]: value for key, value in values.items()})

    def iter_serialized_fields(self) -> Iterator[tuple[str, Any, int]]:
        """Yield the serialized name, the value and `since_format` of each field that must be written."""
        for attribute in fields(self):
            value, since_format = getattr(self, attribute.name), attribute.metadata["since_format"]
            default = _get_default(attribute)
            is_default = type(value) is type(default) and value == default
            if since_format <= self.since_format or not is_default:
                yield attribute.metadata["serialized_name"], value, since_format

    def iter_components(self) -> Iterator["Serializable"]:
        """Yield this component and, depth first, every component that it contains."""
        yield self
        for value in self.__getstate__().values():
            if isinstance(value, dict):
                value = list(value.values())
            for item in value if isinstance(value, list | tuple) else [value]:
                if isinstance(item, Serializable):
                    yield from item.iter_components()

    def __getstate__(self) -> dict[str, Any]:
        """Pickle only the fields: caches and ONNX sessions are rebuilt on first use."""
        return {attribute.name: getattr(self, attribute.name) for attribute in fields(self)}
