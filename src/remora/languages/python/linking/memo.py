"""The resolver's cache, which keeps with each answer the inputs and words that it consulted."""

from typing import Any


class Memo:
    def __init__(self) -> None:
        self.consulted: set[str] = set()
        self._answers: dict[tuple[Any, ...], tuple[Any, set[str]]] = {}
        self._open: set[tuple[Any, ...]] = set()
        self._cycles = 0

    def forget(self) -> None:
        """Drop the answers. Their keys hold the resolver's methods, a cycle that only a full collection would free."""
        self._answers.clear()

    def ask(self, *question: Any) -> Any:
        """Call the first argument with the rest. A question that depends on itself has the answer None."""
        if known := self._answers.get(question):
            self.consulted |= known[1]
            return known[0]
        if question in self._open:
            self._cycles += 1
            return None
        outer, cycles = self.consulted, self._cycles
        own = self.consulted = set()
        self._open.add(question)
        try:
            answer = question[0](*question[1:])
        finally:
            self._open.discard(question)
            outer |= own
            self.consulted = outer
        # An answer that met a cycle depends on where the cycle was entered, and links must not depend on order.
        if cycles == self._cycles:
            self._answers[question] = (answer, own)
        return answer
