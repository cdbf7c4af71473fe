"""An account's prompt cache: it holds each prefix that ends with a whole message."""

import json
from typing import Any


class PromptCache:
    def __init__(self, needs_markers: bool) -> None:
        self.needs_markers = needs_markers
        self.prefixes: set[int] = set()

    def read(self, request: dict[str, Any]) -> tuple[int, int]:
        """The bytes of the prompt that were cached, and all of them."""
        head = [request.get(name) for name in ("tools", "system", "instructions")]
        is_used = not self.needs_markers or '"cache_control"' in json.dumps(request)
        prefix = cached = size = 0
        for part in [head, *(request.get("messages") or request["input"])]:
            written = json.dumps(unmarked(part))
            prefix, size = hash((prefix, written)), size + len(written)
            if is_used:
                cached = size if prefix in self.prefixes else cached
                self.prefixes.add(prefix)
        return cached, size


def unmarked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: unmarked(it) for key, it in value.items() if key != "cache_control"}
    return [unmarked(it) for it in value] if isinstance(value, list) else value
