"""The resolver's cache, which keeps with each answer the inputs and words that it consulted, and counts the work."""

from typing import Any

from remora.languages.python.linking.changes import ANY_CHANGE

_STEPS_PER_FILE, _STEPS_PER_CHAIN = 5_000, 100
"""A file's budget. A step is an answer that is worked out, a module that is searched, or a few classes that are."""
_CLASSES_PER_STEP = 10
_MOST_CONSULTED = 500
"""An answer that consulted more depends on `ANY_CHANGE` instead, or a deep hierarchy would record its square."""


class OverBudgetError(Exception):
    """The chain at hand stays unresolved. No answer that it interrupts is kept."""


class Memo:
    def __init__(self) -> None:
        self.consulted: set[str] = set()
        self.steps = 0
        self._answers: dict[tuple[Any, ...], tuple[Any, set[str]]] = {}
        self.open: set[tuple[Any, ...]] = set()
        self._cycles = self._limit = 0

    def forget(self) -> None:
        """Drop the answers. Their keys hold the resolver's methods, a cycle that only a full collection would free."""
        self._answers.clear()

    def start_file(self) -> None:
        self._limit = self.steps + _STEPS_PER_FILE

    def start_chain(self) -> None:
        """Each chain adds to the budget, so a costly one does not leave the rest of its file unresolved."""
        self._limit = max(self._limit, self.steps) + _STEPS_PER_CHAIN

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self._limit:
            raise OverBudgetError

    def spend_on_classes(self, count: int) -> None:
        self.spend(count // _CLASSES_PER_STEP)

    def has_answer(self, *question: Any) -> bool:
        return question in self._answers

    def ask(self, *question: Any) -> Any:
        """Call the first argument with the rest. A question that depends on itself has the answer None."""
        if known := self._answers.get(question):
            self.consulted |= known[1]
            return known[0]
        self.steps += 1
        if self.steps > self._limit:
            raise OverBudgetError
        if question in self.open:
            self._cycles += 1
            return None
        outer, cycles = self.consulted, self._cycles
        own = self.consulted = set()
        self.open.add(question)
        try:
            answer = question[0](*question[1:])
        finally:
            self.open.discard(question)
            if len(own) > _MOST_CONSULTED or ANY_CHANGE in own:
                own = {ANY_CHANGE}
            outer |= own
            self.consulted = outer
        # An answer that met a cycle depends on where the cycle was entered, and links must not depend on order.
        if cycles == self._cycles:
            self._answers[question] = (answer, own)
        return answer
