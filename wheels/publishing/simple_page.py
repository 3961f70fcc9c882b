"""Parses a project's page of a simple index, in HTML (PEP 503) or JSON (PEP 691)."""

import dataclasses
import json
from html import parser
from urllib import parse

from wheels import errors

ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.5"


@dataclasses.dataclass(frozen=True)
class File:
    name: str
    url: str
    sha256: str | None
    yanked: bool


class _Links(parser.HTMLParser):
    def __init__(self, base: str) -> None:
        super().__init__()
        self._base = base
        self.files: list[File] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if not (href := attributes.get("href")):
            return
        url, fragment = parse.urldefrag(parse.urljoin(self._base, href))
        if tag == "base":
            self._base = url
        elif tag == "a":
            name = parse.unquote(parse.urlsplit(url).path.rpartition("/")[2])
            algorithm, _, digest = fragment.partition("=")
            sha256 = digest.lower() if algorithm == "sha256" else None
            self.files.append(File(name, url, sha256, "data-yanked" in attributes))


def files(url: str, content_type: str, body: bytes) -> list[File]:
    """The files on the page that `url` served."""
    try:
        if "json" in content_type:
            return [
                File(
                    str(entry["filename"]),
                    parse.urljoin(url, entry["url"]),
                    entry["hashes"].get("sha256", "").lower() or None,
                    bool(entry.get("yanked")),
                )
                for entry in json.loads(body)["files"]
            ]
        links = _Links(url)
        links.feed(body.decode(errors="replace"))
        return links.files
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise errors.ReleaseError(
            "the index sent a malformed project page: check --simple-url"
        ) from None
