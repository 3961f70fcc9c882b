"""Where a release goes, and which credentials each server may see.

No message here quotes a URL or a configuration file: either may hold a password.
"""

import configparser
import dataclasses
import os
from collections.abc import Mapping
from urllib import parse

from twine import exceptions, repository, utils

from wheels import errors

_PORTS = {"http": 80, "https": 443}
_PUBLIC_HOSTS = frozenset(
    parse.urlsplit(url).hostname
    for url in (
        repository.LEGACY_PYPI,
        repository.LEGACY_TEST_PYPI,
        repository.OLD_WAREHOUSE,
        repository.TEST_WAREHOUSE,
        repository.WAREHOUSE,
        repository.WAREHOUSE_WEB,
    )
)


@dataclasses.dataclass(frozen=True)
class Login:
    username: str = dataclasses.field(repr=False)
    password: str = dataclasses.field(repr=False)


@dataclasses.dataclass(frozen=True)
class Destination:
    """The URLs hold no user or password. `logins` has those, by `origin`."""

    upload_url: str
    simple_url: str
    logins: Mapping[str, Login]


def origin(url: str) -> str:
    """The scheme, host and port: all of a URL that is safe to print."""
    parts = parse.urlsplit(url)
    host = parts.hostname or ""
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}:{parts.port or _PORTS.get(parts.scheme)}"


def is_pypi(url: str) -> bool:
    host = (parse.urlsplit(url).hostname or "").rstrip(".")
    return any(f".{host}".endswith(f".{public}") for public in _PUBLIC_HOSTS)


def _split(url: str, option: str) -> tuple[str, str, str]:
    """The bare URL, its user and its password."""
    try:
        parts = parse.urlsplit(url)
        is_valid = parts.scheme in _PORTS and parts.hostname and parts.port != 0
    except ValueError:
        parts, is_valid = parse.urlsplit(""), False
    # An @ in the path is the sign of a password with a slash, misread as a host.
    if not is_valid or "@" in parts.path or set(url) & set("?#\\"):
        raise errors.ReleaseError(
            f"{option} must be an http or https URL with no query. "
            "Percent-encode the special characters of a user or password in it."
        )
    if is_pypi(url):
        raise errors.ReleaseError(
            f"{option} names PyPI, where jax and jaxlib belong to another project. "
            "Publish to an index of your own."
        )
    bare = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    return (
        bare,
        parse.unquote(parts.username or ""),
        parse.unquote(parts.password or ""),
    )


def _from_pypirc(url: str) -> tuple[str, str]:
    """The user and password of the section whose repository is `url`."""
    try:
        sections = utils.get_config(utils.DEFAULT_CONFIG_FILE)
    except (configparser.Error, exceptions.TwineException, OSError):
        raise errors.ReleaseError(
            f"{utils.DEFAULT_CONFIG_FILE} is unreadable or malformed"
        ) from None
    for section in sections.values():
        if (section.get("repository") or "").rstrip("/") == url.rstrip("/"):
            return section.get("username") or "", section.get("password") or ""
    return "", ""


def resolve(repository_url: str, simple_url: str | None = None) -> Destination:
    """Checks the URLs and finds their credentials. Contacts nothing."""
    upload, user, password = _split(repository_url, "--repository-url")
    user = user or os.environ.get("TWINE_USERNAME", "")
    password = password or os.environ.get("TWINE_PASSWORD", "")
    if not (user and password):
        stored_user, stored_password = _from_pypirc(upload)
        user, password = user or stored_user, password or stored_password
    simple, *reader = _split(
        simple_url or f"{upload.rstrip('/')}/simple", "--simple-url"
    )
    logins = {origin(simple): Login(*reader)} if any(reader) else {}
    if user or password:
        logins[origin(upload)] = Login(user, password)
    return Destination(upload, simple.rstrip("/") + "/", logins)
