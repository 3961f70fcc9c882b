"""Prints the path of the build's own Python, fetching it first. Runs on Python 3.10."""

import sys

from tools import runfiles
from tools.fetch import cache, conda

_LOCK = runfiles.REPOSITORY / "third_party/python/lock_3.12.json"

if __name__ == "__main__":
    try:
        print(conda.prefix(_LOCK) / "bin/python3")
    except (cache.FetchError, OSError) as error:
        sys.exit(f"jaxforge: {error}")
