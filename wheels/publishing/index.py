"""Talks to a package index, through twine.

A server may echo a credential in any encoding, so nothing that it sends is printed:
a failure is reported by its status code, or by the type of its exception.
"""

import base64
import contextlib
import hashlib
import http.client
import io
import logging
import os
import signal
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any
from urllib import parse

from twine import exceptions, package, repository

from wheels import errors
from wheels.publishing import destination, simple_page

_MAX_REDIRECTS = 5
_MAX_PAGE_BYTES = 32 << 20
_CHUNK_BYTES = 1 << 16
_LOGIN_HINT = " Check TWINE_USERNAME and TWINE_PASSWORD, or ~/.pypirc."


class _Expired(BaseException):
    """Not an Exception, so that no retry loop of the HTTP stack swallows it."""


def _expire(*_: object) -> None:
    raise _Expired


@contextlib.contextmanager
def _exchange(action: str, seconds: float) -> Generator[None]:
    """Bounds a whole exchange: a socket's time-out lets a trickle go on for ever."""
    handler = signal.signal(signal.SIGALRM, _expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    except _Expired:
        raise errors.ReleaseError(
            f"cannot {action}: not done in {seconds:g} seconds (see --timeout)"
        ) from None
    except errors.ReleaseError as error:
        raise errors.ReleaseError(f"cannot {action}: {error}") from None
    except Exception as error:
        raise errors.ReleaseError(f"cannot {action}: {type(error).__name__}") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)


def _refusal(status: int) -> errors.ReleaseError:
    phrase = http.client.responses.get(status, "unknown")
    hint = _LOGIN_HINT if status in (401, 403) else ""
    return errors.ReleaseError(f"the index answered {status} ({phrase}).{hint}")


def prepare(wheel: Path) -> package.PackageFile:
    """Has twine read the metadata that it will send."""
    try:
        return package.PackageFile.from_filename(str(wheel), None)
    except exceptions.TwineException as error:
        raise errors.ReleaseError(f"twine refuses {wheel.name}: {error}") from error


class Index:
    """An index on which each listing, download or upload gets `timeout` seconds."""

    def __init__(self, where: destination.Destination, timeout: float) -> None:
        self._where, self._timeout = where, timeout
        # Their warnings quote the server.
        for library in ("twine", "urllib3"):
            logging.getLogger(library).setLevel(logging.CRITICAL)
        self._twine = repository.Repository(
            where.upload_url, None, None, disable_progress_bar=True
        )
        self._twine.set_certificate_authority(os.environ.get("TWINE_CERT"))
        self._twine.session.auth = self._authorise

    def close(self) -> None:
        self._twine.close()

    def _authorise(self, request: Any) -> Any:
        """Adds the login of the very server that `request` goes to, if it has one."""
        if login := self._where.logins.get(destination.origin(request.url)):
            token = base64.b64encode(f"{login.username}:{login.password}".encode())
            request.headers["Authorization"] = f"Basic {token.decode()}"
        return request

    def _get(
        self, url: str, accept: str, limit: int, consume: Callable[[bytes], object]
    ) -> tuple[str, str] | None:
        """Streams a body until it passes `limit`. Returns its final URL and type.

        Returns None for what the index lacks. Some indexes say so with a redirect to
        PyPI, which is not followed.
        """
        for _ in range(_MAX_REDIRECTS + 1):
            if destination.is_pypi(url):
                return None
            with self._twine.session.get(
                url, headers={"Accept": accept}, allow_redirects=False, stream=True
            ) as response:
                if response.is_redirect:
                    url = parse.urljoin(url, response.headers["Location"])
                    continue
                if response.status_code == 404:
                    return None
                if response.status_code != 200:
                    raise _refusal(response.status_code)
                for chunk in response.iter_content(_CHUNK_BYTES):
                    consume(chunk)
                    if (limit := limit - len(chunk)) < 0:
                        break
                return url, response.headers.get("Content-Type", "")
        raise errors.ReleaseError("the index redirects too many times")

    def files(self, project: str) -> list[simple_page.File]:
        url, page = f"{self._where.simple_url}{project}/", io.BytesIO()
        with _exchange(f"list {project} on {destination.origin(url)}", self._timeout):
            found = self._get(url, simple_page.ACCEPT, _MAX_PAGE_BYTES, page.write)
            if page.tell() > _MAX_PAGE_BYTES:
                raise errors.ReleaseError(f"its page is over {_MAX_PAGE_BYTES} bytes")
            return simple_page.files(*found, page.getvalue()) if found else []

    def matches(self, file: simple_page.File, wheel: Path, sha256: str) -> bool:
        """Whether `file` has the bytes of `wheel`, whose hash is `sha256`."""
        if file.sha256:
            return file.sha256 == sha256
        digest = hashlib.sha256()
        with _exchange(f"download {wheel.name} to compare it", self._timeout):
            if not self._get(file.url, "*/*", wheel.stat().st_size, digest.update):
                raise errors.ReleaseError("the index lists it, but does not serve it")
        return digest.hexdigest() == sha256

    def upload(self, wheel: package.PackageFile) -> None:
        with _exchange(f"upload {wheel.basefilename}", self._timeout):
            # One try: after a server error, only a new listing tells what was stored.
            status = self._twine.upload(wheel, max_redirects=1).status_code
            if not 200 <= status < 300:
                raise _refusal(status)
