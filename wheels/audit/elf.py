"""Reads from an ELF file what the dynamic loader acts on."""

import dataclasses
import io

from elftools.common.exceptions import ELFError
from elftools.elf.constants import P_FLAGS
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection, GNUVerSymSection
from elftools.elf.sections import SymbolTableSection

from wheels import errors

MAGIC = b"\x7fELF"
_VERSION_INDEX = 0x7FFF


@dataclasses.dataclass(frozen=True)
class Version:
    """A symbol version that a binary asks of `library`, and the symbols that use it."""

    library: str
    name: str
    symbols: tuple[str, ...]


@dataclasses.dataclass(frozen=True)
class Binary:
    name: str
    machine: str
    # None without a GNU_STACK header.
    executable_stack: bool | None
    libraries: tuple[str, ...]
    # Pairs of RPATH or RUNPATH and one folder.
    search_paths: tuple[tuple[str, str], ...]
    imports: frozenset[str]
    exports: frozenset[str]
    versions: tuple[Version, ...]


def _versions(file: ELFFile, symbols: list[str]) -> tuple[Version, ...]:
    needs = file.get_section_by_name(".gnu.version_r")
    uses = file.get_section_by_name(".gnu.version")
    if not isinstance(needs, GNUVerNeedSection):
        return ()
    users: dict[int, list[str]] = {}
    if isinstance(uses, GNUVerSymSection):
        for symbol, use in zip(symbols, uses.iter_symbols()):
            if isinstance(use["ndx"], int):
                users.setdefault(use["ndx"] & _VERSION_INDEX, []).append(symbol)
    return tuple(
        Version(str(library.name), v.name, tuple(users.get(v["vna_other"], ())))
        for library, versions in needs.iter_versions()
        for v in versions
    )


def _parse(name: str, file: ELFFile) -> Binary:
    dynamic = file.get_section_by_name(".dynamic")
    table = file.get_section_by_name(".dynsym")
    if not (
        isinstance(dynamic, DynamicSection) and isinstance(table, SymbolTableSection)
    ):
        raise ELFError("it has no dynamic sections")
    strings = [
        (kind, getattr(tag, kind.lower()))
        for tag in dynamic.iter_tags()
        for kind in ("NEEDED", "RPATH", "RUNPATH")
        if tag["d_tag"] == f"DT_{kind}"
    ]
    symbols = list(table.iter_symbols())
    visible = [s for s in symbols if s["st_info"]["bind"] != "STB_LOCAL"]
    stacks = [s["p_flags"] & P_FLAGS.PF_X for s in file.iter_segments("PT_GNU_STACK")]
    return Binary(
        name=name,
        machine=f"{file.get_machine_arch()}, {file.elfclass}-bit",
        executable_stack=any(stacks) if stacks else None,
        libraries=tuple(text for kind, text in strings if kind == "NEEDED"),
        search_paths=tuple(
            (kind, folder)
            for kind, text in strings
            if kind != "NEEDED"
            for folder in text.split(":")
        ),
        imports=frozenset(s.name for s in visible if s["st_shndx"] == "SHN_UNDEF"),
        exports=frozenset(s.name for s in visible if s["st_shndx"] != "SHN_UNDEF"),
        versions=_versions(file, [symbol.name for symbol in symbols]),
    )


def read(name: str, content: bytes) -> Binary:
    """Describes the shared object `content`, which is never loaded."""
    try:
        return _parse(name, ELFFile(io.BytesIO(content)))
    except (ELFError, ValueError, OverflowError) as error:
        raise errors.ReleaseError(f"{name} is not a shared object: {error}") from error
