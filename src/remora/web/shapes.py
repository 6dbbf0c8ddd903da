"""The bodies and parameters of requests. Replies have the types of the operations that give them."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from remora.memory import notes
from remora.operations import tasks
from remora.turns import messages


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("the text is blank")
    return text


_NOT_BLANK = AfterValidator(_not_blank)
_TaskText = Annotated[str, Field(min_length=1, max_length=tasks.MAX_TEXT), _NOT_BLANK]

NodeType = Literal["file", "class", "function", "method", "variable"]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class NewMessage(_Body):
    text: Annotated[str, Field(min_length=1, max_length=messages.MAX_TEXT), _NOT_BLANK]


class NewNote(_Body):
    text: Annotated[str, Field(min_length=1, max_length=notes.MAX_TEXT), _NOT_BLANK]
    share: bool = False
    kind: Literal["note", "guard"] = "note"


class NewTask(_Body):
    description: _TaskText


class Answers(_Body):
    answers: list[_TaskText] = Field(min_length=1, max_length=100)


class Rejection(_Body):
    reason: Annotated[str, Field(max_length=tasks.MAX_TEXT)] | None = None
