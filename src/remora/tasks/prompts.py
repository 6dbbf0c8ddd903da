"""All that a task says to a model."""

import json
from collections.abc import Mapping

from remora import languages
from remora.base import fqns
from remora.base.wording import shortened
from remora.tasks.state import Step, TaskState
from remora.turns.messages import MAX_TEXT
from remora.turns.model.parts import Part, Rank, fenced

SPECIFY = """\
You write the specification for a change to a software project, under the project's constitution.
Say briefly what must be true when the work is done, not how to do it.
Ask a question only if the answer would change the result and the code cannot tell you.
If the request conflicts with the constitution, ask the user which should give way.
Once there are clarifications, work them into the specification and ask nothing more."""

PLAN = """\
You plan a change to a software project, under the project's constitution.
Every file, class and function has an agent, named by its fqn. An agent can rewrite its own code and nothing else.
Give one step to each agent whose code must change, including the callers and tests that the change would break.
- Name only agents that exist. The list that you are shown may be partial: look up any agent or file that you need.
- Choose the smallest agent that holds the change. A new method is its class's step. A new import or top-level
  definition is its file's step. No step can create a file.
- Steps must not overlap: if a file or class has a step, that step makes all the changes inside it.
- Callees run before their callers by themselves. Use depends_on for any other order."""

_MARKUP = 30


def request(state: TaskState) -> list[Part]:
    parts = [
        _part("Constitution", Rank.ESSENTIAL, state["constitution"]),
        _part("Request", Rank.ESSENTIAL, state["feature_description"]),
        _part("Specification", Rank.MESSAGES, state["spec"]),
        _part("Clarifications", Rank.ESSENTIAL, "\n\n".join(state["clarifications"])),
        Part("the list of agents", Rank.CHANGE, state["research"], 2 * MAX_TEXT, "# Agents", ""),
    ]
    return [part for part in parts if part.text]


def correction(plan: str, faults: tuple[str, ...]) -> list[Part]:
    return [
        _part("Your last plan", Rank.NOTES, plan),
        _part("Its faults, to mend in a whole new plan", Rank.MESSAGES, "\n".join(faults)),
    ]


def _part(title: str, rank: Rank, text: str) -> Part:
    return Part(f'"{title}"', rank, text.strip(), len(text), f"# {title}")


def background(state: TaskState) -> dict[str, str]:
    """What every step is told, by title."""
    return {
        "Specification": state["spec"],
        "Plan": state["plan"],
        "Data model": state["data_model"],
        "Contracts": json.dumps(state["contracts"], default=str) if state["contracts"] else "",
    }


def brief(
    step: Step,
    constitution: str,
    shared: Mapping[str, str],
    earlier: Mapping[str, str],
    context_tokens: int | None = None,
) -> str:
    """One message, within the limit. `earlier` is the source proposed by the steps that it depends on, by fqn."""
    opening = (
        f"Your step in a task: {step['instruction']}\n\n"
        "Propose your new source with rewrite_self. If your code needs no change, say why. Other agents do the rest."
        f"\n\n# Constitution\n{constitution.strip()}\n\n"
    )
    proposed = {f"Proposed for {fqn}, and not yet in the file": fqn for fqn in earlier}
    texts = {**shared, **{title: earlier[fqn] for title, fqn in proposed.items()}}
    # Short parts stay whole, and long ones share what is left. A cut source still starts with its signature.
    # A message is never cut to fit a context, so this one takes about a third of it, at 3 characters a token.
    room = min(context_tokens or MAX_TEXT, MAX_TEXT) - len(opening) - sum(len(title) + _MARKUP for title in texts)
    for n, title in enumerate(sorted(texts, key=lambda title: len(texts[title]))):
        share = max(room, 0) // (len(texts) - n)
        room -= min(share, len(texts[title]))
        texts[title] = shortened(texts[title], share)
        if title in proposed:
            texts[title] = fenced(texts[title], MAX_TEXT, languages.of(fqns.path_of(proposed[title])).name)
    return (opening + _sections(texts))[:MAX_TEXT]


def _sections(texts: Mapping[str, str]) -> str:
    return "\n\n".join(f"# {title}\n{text.strip()}" for title, text in texts.items() if text)
