"""All that a task says to a model."""

import json
from collections.abc import Mapping

from remora import languages
from remora.base import fqns
from remora.base.wording import shortened
from remora.tasks.state import Step, TaskState
from remora.turns.messages import MAX_TEXT
from remora.turns.model.prompt import fenced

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


def request(state: TaskState) -> str:
    return _sections(
        {
            "Constitution": state["constitution"],
            "Request": state["feature_description"],
            "Specification": state["spec"],
            "Clarifications": "\n\n".join(state["clarifications"]),
            "Agents": fenced(state["research"], 2 * MAX_TEXT),
        }
    )


def correction(plan: str, faults: tuple[str, ...]) -> str:
    return "\n\n" + _sections({"Your last plan": plan, "Its faults, to mend in a whole new plan": "\n".join(faults)})


def background(state: TaskState) -> dict[str, str]:
    """What every step is told, by title."""
    return {
        "Specification": state["spec"],
        "Plan": state["plan"],
        "Data model": state["data_model"],
        "Contracts": json.dumps(state["contracts"], default=str) if state["contracts"] else "",
    }


def brief(step: Step, constitution: str, shared: Mapping[str, str], earlier: Mapping[str, str]) -> str:
    """One message, within the limit. `earlier` is the source proposed by the steps that it depends on, by fqn."""
    opening = (
        f"Your step in a task: {step['instruction']}\n\n"
        "Propose your new source with rewrite_self. If your code needs no change, say why. Other agents do the rest."
        f"\n\n# Constitution\n{constitution.strip()}\n\n"
    )
    proposed = {f"Proposed for {fqn}, and not yet in the file": fqn for fqn in earlier}
    texts = {**shared, **{title: earlier[fqn] for title, fqn in proposed.items()}}
    # Short parts stay whole, and long ones share what is left. A cut source still starts with its signature.
    room = MAX_TEXT - len(opening) - sum(len(title) + _MARKUP for title in texts)
    for n, title in enumerate(sorted(texts, key=lambda title: len(texts[title]))):
        share = max(room, 0) // (len(texts) - n)
        room -= min(share, len(texts[title]))
        texts[title] = shortened(texts[title], share)
        if title in proposed:
            texts[title] = fenced(texts[title], MAX_TEXT, languages.of(fqns.path_of(proposed[title])).name)
    return (opening + _sections(texts))[:MAX_TEXT]


def _sections(texts: Mapping[str, str]) -> str:
    return "\n\n".join(f"# {title}\n{text.strip()}" for title, text in texts.items() if text)
