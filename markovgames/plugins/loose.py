"""Running a loose Python file, with the modules beside it.

Python keeps one module for each name, but two versions of a game may each have a `board.py`, and
either may be edited. So a file's neighbours hold their names only while that file is in use.
"""

import ast
import hashlib
import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from markovgames.errors import MarkovGamesError
from markovgames.rules.blame import blame
from markovgames.rules.game import ON_USE

PREFIX = "_markovgames_file_"  # of the module names that loose files get


@dataclass(frozen=True)
class _Home:
    folder: str
    imports: frozenset[str]  # the file's and its neighbours'
    names: frozenset[str]  # those that are neighbours
    digest: str  # of the neighbours' source, and of the data files


_homes: dict[str, _Home] = {}  # by the loose module's name
_holders: dict[str, _Home] = {}  # by the neighbour's name
_shelved: dict[tuple[_Home, str], dict[str, ModuleType]] = {}
_added: set[str] = set()  # to sys.path, which is how a sweep's workers find the neighbours


def run(path: Path) -> ModuleType:
    """The file's module, under a name that shadows no other. It runs again after an edit."""
    try:
        source = path.read_bytes()
        path = path.resolve()
        home = _home(path, source)
    except OSError as error:
        raise MarkovGamesError(f"cannot read {error.filename}: {error.strerror}") from None
    name = PREFIX + hashlib.sha256(bytes(path) + source + home.digest.encode()).hexdigest()[:16]
    _homes[name] = home
    use(name)
    if name in sys.modules:
        return sys.modules[name]
    module = importlib.util.module_from_spec(ModuleSpec(name, None, origin=str(path)))
    sys.modules[name], module.__file__ = module, str(path)
    setattr(module, ON_USE, partial(use, name))
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        raise blame(error, f"{path.name} failed to load") from error
    return module


def use(module: str) -> None:
    """If this module is a loose file, let its neighbours have their names."""
    if (home := _homes.get(module)) is None:
        return
    if home.folder not in sys.path:
        sys.path[:] = [*(entry for entry in sys.path if entry not in _added), home.folder]
        _added.add(home.folder)
    if home.names and _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    for name in home.imports:
        if _holders.get(name, home) != home:
            theirs = [key for key in [*sys.modules] if key.partition(".")[0] == name]
            _shelved[_holders.pop(name), name] = {key: sys.modules.pop(key) for key in theirs}
        if name in home.names:
            sys.modules.update(_shelved.pop((home, name), {}))
            _holders[name] = home


def _home(path: Path, source: bytes) -> _Home:
    files: dict[str, list[Path]] = {}
    sources, stamps = [source], list[tuple[int, int]]()
    for text in sources:
        nodes = _nodes(text)
        stamps += _data_stamps(nodes, path.parent)
        for name in sorted(set(_imports(nodes)) - files.keys()):
            files[name] = _neighbour(name, path)
            sources += [file.read_bytes() for file in files[name]]
    digest = hashlib.sha256(b"\0".join([*sources[1:], repr(stamps).encode()])).hexdigest()
    return _Home(str(path.parent), frozenset(files), frozenset(filter(files.get, files)), digest)


def _nodes(source: bytes) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError):  # running it gives the message
        return []


def _data_stamps(nodes: list[ast.AST], folder: Path) -> Iterator[tuple[int, int]]:
    """The time and size of each file that the source names, since it may read them as it runs."""
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and "." in node.value:
            for file in (folder / node.value, Path(node.value)):
                if os.path.isfile(file):
                    yield file.stat().st_mtime_ns, file.stat().st_size


def _imports(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
        elif isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Constant):
            name = str(node.args[0].value).partition(".")[0]
            if name.isidentifier() and ast.unparse(node.func).endswith("import_module"):
                yield name


def _neighbour(name: str, path: Path) -> list[Path]:
    """The files of the module beside `path`, unless an installed one has the name or the
    program has imported it for itself."""
    spec = _look(name, [str(path.parent)])
    if spec is None or name in sys.stdlib_module_names or name == "__main__":
        return []
    if name not in _holders and (usual := importlib.util.find_spec(name)) and usual.origin:
        if "-packages" in usual.origin or spec.origin is None:
            return []
        if name in sys.modules:
            if Path(usual.origin).resolve() == Path(spec.origin).resolve():
                return []
            raise MarkovGamesError(
                f"{path.name} needs {spec.origin}, but {usual.origin} is already imported under "
                "that name; rename one of them"
            )
    inside = spec.submodule_search_locations
    return sorted(Path(inside[0]).rglob("*.py")) if inside else [Path(str(spec.origin))]


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Never from cached bytecode, which misses a quick edit that keeps the file's size."""
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


def _look(name: str, folders: Sequence[str]) -> ModuleSpec | None:
    specs = (FileFinder(folder, (_Loader, [".py"])).find_spec(name) for folder in folders)
    return next(filter(None, specs), None)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        home = _holders.get(name.partition(".")[0])
        return _look(name, path or [home.folder]) if home else None


_FINDER = _Finder()
