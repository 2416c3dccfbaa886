"""Storage of a store's objects in this process, for a model that is fitted with no folder."""

import secrets
from typing import Any
from weakref import WeakValueDictionary

from narrows.store.storage.objects import Objects

# While a storage is in use, its URL finds it, as that of a folder or a bucket would.
IN_MEMORY: WeakValueDictionary[str, "Memory"] = WeakValueDictionary()


class Memory:
    """An implementation of `Objects` that keeps them in a dict. Pickling it copies them."""

    concurrency = 1

    def __init__(self, content: dict[str, bytes] | None = None) -> None:
        self.url, self.content = f"memory://{secrets.token_hex(8)}", dict(content or {})
        IN_MEMORY[self.url] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return Memory, (self.content,)

    def _below(self, name: str) -> dict[str, bytes]:
        prefix = f"{name}/" if name else ""
        return {
            n.removeprefix(prefix): c
            for n, c in self.content.copy().items()
            if n.startswith(prefix)
        }

    def get(self, name: str) -> bytes | None:
        return self.content.get(name)

    def put(self, name: str, content: bytes) -> None:
        self.content[name] = content

    def put_new(self, name: str, content: bytes) -> None:
        self.content.setdefault(name, content)

    def children(self, name: str) -> list[str]:
        return list(dict.fromkeys(below.partition("/")[0] for below in self._below(name)))

    def size(self, name: str) -> int:
        return sum(map(len, self._below(name).values()))

    def remove(self, name: str) -> None:
        self.content.pop(name, None)

    def clear(self, name: str) -> None:
        for below in self._below(name):
            self.remove(f"{name}/{below}")


class Overlay(Memory):
    """A view of another storage, for a reader that must compute what the store lacks."""

    def __init__(self, base: Objects, content: dict[str, bytes] | None = None) -> None:
        self.base = base
        self.url = base.url
        self.content = dict(content or {})

    def __reduce__(self) -> tuple[Any, ...]:
        return Overlay, (self.base, self.content)

    def get(self, name: str) -> bytes | None:
        return self.content[name] if name in self.content else self.base.get(name)

    def children(self, name: str) -> list[str]:
        return list(dict.fromkeys([*self.base.children(name), *super().children(name)]))
