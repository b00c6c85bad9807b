"""Immutable dataclasses that are fast to define.

``dataclass(frozen=True)`` compiles four methods per class, which adds 15 ms to every ``deme find``. These
classes share their methods instead. `dataclasses.field`, `fields` and `replace` work as usual.
"""

from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from typing import Any, NoReturn, dataclass_transform
lazy from inspect import Parameter, Signature, signature


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def frozen_dataclass[T](
    *, repr: bool = True, kw_only: bool = False, is_public: bool = False
) -> Callable[[type[T]], type[T]]:
    """Return a decorator like ``dataclass(frozen=True, eq=False)``. A field cannot have a default factory.

    With `is_public`, a standard frozen dataclass can inherit from the class, which takes longer to define.
    """

    def decorate_class(cls: Any) -> Any:
        dataclass(cls, init=False, repr=False, eq=False, kw_only=kw_only, frozen=is_public)
        cls.__init__, cls.__signature__ = _create_initializer(cls), _SignatureDescriptor()
        if not is_public:
            cls.__setattr__ = cls.__delattr__ = _reject_change
        if repr and "__repr__" not in vars(cls):
            cls.__repr__ = _format_instance
        return cls

    return decorate_class


def _create_initializer(cls: Any) -> Callable[..., None]:
    names, positional_names = {item.name for item in fields(cls)}, cls.__match_args__
    defaults = {item.name: item.default for item in fields(cls) if item.default is not MISSING}
    has_post_init = hasattr(cls, "__post_init__")

    def __init__(self: Any, /, *arguments: Any, **keywords: Any) -> None:
        given = dict(zip(positional_names, arguments, strict=False), **keywords)
        values = defaults | given
        if len(given) != len(arguments) + len(keywords) or values.keys() != names:
            signature(cls).bind(*arguments, **keywords)  # Raises the TypeError that names the argument.
        vars(self).update(values)
        if has_post_init:
            self.__post_init__()

    return __init__


class _SignatureDescriptor:
    """The constructor's signature for `inspect` and `help`, computed on access."""

    def __get__(self, instance: object, cls: Any) -> Signature:
        return Signature(
            [
                Parameter(
                    item.name,
                    Parameter.KEYWORD_ONLY if item.kw_only else Parameter.POSITIONAL_OR_KEYWORD,
                    default=Parameter.empty if item.default is MISSING else item.default,
                    annotation=item.type,
                )
                for item in sorted(fields(cls), key=lambda item: bool(item.kw_only))
            ]
        )


def _reject_change(self: object, name: str, *value: object) -> NoReturn:
    raise FrozenInstanceError(f"cannot change the attribute {name!r} of {type(self).__name__}")


def _format_instance(self: Any) -> str:
    values = (f"{item.name}={getattr(self, item.name)!r}" for item in fields(self) if item.repr)
    return f"{type(self).__qualname__}({', '.join(values)})"
