# The extension is private: the modules beside it give each of its functions a typed face.
from typing import Any

version: str

class Context:
    cpu_level: int
    def __init__(self, threads: int, cpu_cap: int) -> None: ...

def __getattr__(name: str) -> Any: ...
