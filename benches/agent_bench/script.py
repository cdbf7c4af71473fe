"""The work that the agents have to do, and how long it takes when nothing goes wrong."""

from dataclasses import dataclass

from load import text

MODELS = {"anthropic": "claude-sonnet-5-5", "openai": "gpt-6.1-terra", "deepseek": "deepseek-flash"}
VENDORS = list(MODELS)
FALLBACKS = {"anthropic": "openai", "openai": "anthropic", "deepseek": "openai"}

TASKS = 30
TURNS = 5
# All in seconds. The two limits stand for ten minutes and for ten seconds.
BETWEEN_TASKS = 0.5
FIRST_OUTPUT = 0.2
WHOLE_ANSWER = 0.4
TIMEOUT = 6
STREAM_HOLD = 1

SYSTEM = "Work on the code below.\n" + text(6000)
TOOL = "read_file"
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}


@dataclass(frozen=True)
class Reply:
    text: str
    paths: tuple[str, ...]


def vendor_of(task: int) -> str:
    return VENDORS[task % len(VENDORS)]


def prompt(task: int) -> str:
    return f"Finish task-{task}.\n{text(1000)}"


def reply(task: int, turn: int) -> Reply:
    if turn == TURNS - 1:
        return Reply("The change is made, and the tests pass.", ())
    return Reply("I will read the next file.", (f"src/{task}/module_{turn}.rs",))


def tool_result(turn: int) -> str:
    return f"result-{turn}\n{text(2000)}"
