"""`api.Column`: a column as templates see it."""

from typing import Any

from crossdock.adapter import Column, Dialect
from crossdock.adapter.types import split_type


class DbtColumn:
    def __init__(
        self,
        dialect: Dialect,
        column: str,
        dtype: str,
        char_size: int | None = None,
        numeric_precision: int | None = None,
        numeric_scale: int | None = None,
    ) -> None:
        self._dialect = dialect
        self._portable = dialect.portable_type(dtype)
        self.name = self.column = column
        self.dtype = dtype
        self.char_size = char_size
        self.numeric_precision = numeric_precision
        self.numeric_scale = numeric_scale

    @property
    def quoted(self) -> str:
        return self._dialect.quote(self.name)

    @property
    def data_type(self) -> str:
        if self.is_string() and self.char_size:
            return f"{self.dtype}({self.char_size})"
        if self.is_numeric():
            return ColumnApi.numeric_type(self.dtype, self.numeric_precision, self.numeric_scale)
        return self.dtype

    def is_string(self) -> bool:
        return self._portable == "text"

    def is_integer(self) -> bool:
        return self._portable in ("smallint", "integer", "bigint")

    def is_float(self) -> bool:
        return self._portable in ("real", "double")

    def is_numeric(self) -> bool:
        return self._portable == "decimal"

    def is_number(self) -> bool:
        return self.is_integer() or self.is_float() or self.is_numeric()

    def string_size(self) -> int:
        return self.char_size or 256

    def can_expand_to(self, other_column: "DbtColumn") -> bool:
        return self.is_string() and other_column.is_string() and other_column.string_size() > self.string_size()

    def literal(self, value: Any) -> str:
        return self._dialect.cast(str(value), self.data_type)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DbtColumn) and (self.name, self.data_type) == (other.name, other.data_type)

    def __hash__(self) -> int:
        return hash((self.name, self.data_type))

    def __repr__(self) -> str:
        return f"<Column {self.name} ({self.data_type})>"


class ColumnApi:
    """The class-level half of `api.Column`, bound to one dialect."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect

    def __call__(self, *args: Any, **kwargs: Any) -> DbtColumn:
        return DbtColumn(self._dialect, *args, **kwargs)

    def translate_type(self, dtype: str) -> str:
        return self._dialect.type_aliases.get(dtype.lower(), dtype)

    def create(self, name: str, label_or_dtype: str) -> DbtColumn:
        return self(name, self.translate_type(label_or_dtype))

    def from_description(self, name: str, raw_data_type: str) -> DbtColumn:
        base, size, scale = split_type(raw_data_type)
        portable = self._dialect.portable_type(raw_data_type)
        if portable == "text":
            return self(name, base, size)
        return self(name, base, None, size, scale) if portable == "decimal" else self(name, raw_data_type)

    def string_type(self, size: int) -> str:
        return f"character varying({size})"

    @staticmethod
    def numeric_type(dtype: str, precision: Any, scale: Any) -> str:
        return dtype if precision is None else f"{dtype}({precision},{scale or 0})"


def for_templates(dialect: Dialect, columns: list[Column]) -> list[DbtColumn]:
    return [ColumnApi(dialect).from_description(column.name, column.type) for column in columns]
