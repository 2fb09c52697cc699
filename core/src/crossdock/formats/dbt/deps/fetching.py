"""Getting one package's files: from git, from an archive, or from the hub."""

import io
import json
import os
import subprocess
import tarfile
import urllib.parse
import urllib.request
from collections.abc import Mapping, Sequence
from http.client import HTTPException
from pathlib import Path
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from crossdock.errors import ProjectError
from crossdock.formats.dbt.configs import as_list

HUB_VARIABLE = "DBT_PACKAGE_HUB_URL"
MAX_PACKAGE_BYTES = 1024**3


def clone(url: str, revision: str | None, into: Path) -> str:
    """Gives the commit."""

    def git(*arguments: str) -> str:
        try:
            done = subprocess.run(
                ["git", *arguments], capture_output=True, text=True, env=os.environ | {"GIT_TERMINAL_PROMPT": "0"}
            )
        except FileNotFoundError:
            raise ProjectError("git is not installed") from None
        if done.returncode:
            raise ProjectError(f"git failed: {done.stderr.strip()}")
        return done.stdout.strip()

    git("init", "-q", "--", str(into))
    git("-C", str(into), "fetch", "-q", "--depth", "1", "--", url, revision or "HEAD")
    git("-C", str(into), "checkout", "-q", "FETCH_HEAD")
    return git("-C", str(into), "rev-parse", "HEAD")


def download(url: str) -> bytes:
    if urllib.parse.urlsplit(url).scheme not in ("http", "https"):
        raise ProjectError("a download needs an http or https address")
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            data: bytes = response.read(MAX_PACKAGE_BYTES + 1)
    except (OSError, HTTPException, ValueError) as error:
        raise ProjectError(f"the download failed: {error}") from None
    if len(data) > MAX_PACKAGE_BYTES:
        raise ProjectError("the download is larger than 1 GiB")
    return data


def unpack(url: str, into: Path) -> Path:
    """Gives the package's folder: the archive's only one, if it has only one."""
    try:
        with tarfile.open(fileobj=io.BytesIO(download(url))) as archive:
            size = 0
            for member in archive:
                if (size := size + member.size) > MAX_PACKAGE_BYTES:
                    raise ProjectError("the archive unpacks to more than 1 GiB")
                archive.extract(member, into, filter="data")
    except (tarfile.TarError, EOFError) as error:
        raise ProjectError(f"the archive cannot be unpacked: {error}") from None
    inside = list(into.iterdir()) if into.is_dir() else []
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else into


def hub_versions(name: str, env: Mapping[str, str]) -> dict[str, Any]:
    if not env.get(HUB_VARIABLE):
        raise ProjectError(
            "no package hub is set", fix=f"Set {HUB_VARIABLE} to the address of dbt's hub, or of your mirror."
        )
    try:
        return dict(
            json.loads(download(f"{env[HUB_VARIABLE].rstrip('/')}/api/v1/{urllib.parse.quote(name)}.json"))["versions"]
        )
    except (ValueError, KeyError, TypeError):
        raise ProjectError("the hub's reply is not a list of versions") from None


def choose_version(available: Sequence[str], ranges: Sequence[Any], prerelease: bool, locked: str | None) -> str:
    """The locked version if it still fits every range; otherwise the newest that does."""
    bounds = [str(bound).strip() for listed in ranges for bound in as_list(listed)]
    try:
        wanted = SpecifierSet(
            ",".join(bound if bound[0] in "<>" else "==" + bound.lstrip("=") for bound in bounds if bound)
        )
    except InvalidSpecifier:
        raise ProjectError(
            f"{bounds} is not a version range", fix="Write, for example, ['>=1.0.0', '<2.0.0']."
        ) from None
    fitting = {}
    for text in available:
        try:
            if wanted.contains(text, prereleases=prerelease or bool(wanted.prereleases)):
                fitting[text] = Version(text)
        except InvalidVersion:
            continue
    if not fitting:
        raise ProjectError(f"no version fits {', '.join(bounds)}", fix=f"There are: {', '.join(available[-10:])}.")
    return locked if locked in fitting and locked else max(fitting, key=fitting.__getitem__)
