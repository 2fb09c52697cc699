from pathlib import Path
from typing import Self

from msgspec import structs

from crossdock.adapter import Profile


class SQLiteProfile(Profile, kw_only=True):
    path: str
    schema: str = "main"

    def resolve(self, folder: Path) -> Self:
        return structs.replace(self, path=str(folder / Path(self.path).expanduser()))

    def is_remote(self) -> bool:
        return False
