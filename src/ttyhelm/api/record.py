"""The base of requests and results."""

from typing import Any, ClassVar, Generic, TypeVar, dataclass_transform, get_args

Result = TypeVar("Result")


@dataclass_transform(kw_only_default=True)
class Record:
    """Named fields with defaults. A real dataclass compiles code on import, which `wt` cannot afford."""

    _defaults: ClassVar[dict[str, Any]] = {}  # of every field, in order

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._defaults = {name: getattr(cls, name, None) for name in [*cls._defaults, *cls.__annotations__]}

    def __init__(self, **fields: Any) -> None:
        self.__dict__ = fields

    def as_dict(self) -> dict[str, Any]:
        return self._defaults | self.__dict__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.as_dict() == other.as_dict()

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self.as_dict().items())
        return f"{type(self).__name__}({fields})"


def as_json(record: Any) -> Any:
    """The `default` of `json.dumps`, for records and errors."""
    return record.as_dict()


def field_names(kind: type[Record]) -> tuple[str, ...]:
    return tuple(kind._defaults)


class Request(Record, Generic[Result]):
    """Something to ask of the daemon. The class's name is its verb on the wire."""

    def parse_result(self, answer: Any) -> Result:
        (result,) = self.__orig_bases__[0].__args__  # type: ignore[attr-defined]
        if isinstance(answer, list):
            (item,) = get_args(result)
            return [item(**fields) for fields in answer]  # type: ignore[return-value]
        return result(**answer) if answer is not None else None  # type: ignore[return-value]
