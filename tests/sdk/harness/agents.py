"""Real coding agents, each with a home of its own and the settings of docs/clients.md."""

import json
import os
from dataclasses import dataclass

from harness import airlock
from harness.gateway import CLIENT_KEY

CODEX_CONFIG = """\
model = "{model}"
model_provider = "brama"
web_search = "disabled"
check_for_update_on_startup = false

[model_providers.brama]
name = "Brama"
base_url = "{url}/v1"
env_key = "BRAMA_CLIENT_KEY"
wire_api = "responses"

[analytics]
enabled = false

[feedback]
enabled = false

[features]
apps = false
plugins = false
daemon_auto_start = false
daemon_updates = false
"""


@dataclass
class Outcome:
    succeeded: bool
    last_words: str
    events: list[dict]
    exchanges: list[airlock.Exchange]


class Agent:
    def __init__(self, folder, gateway_url, model):
        self.home, self.project, self.scratch = (folder / n for n in ("home", "project", "tmp"))
        for own in self.home, self.project, self.scratch:
            own.mkdir()
        self.gateway_url = gateway_url
        # Nothing else is inherited, so a developer's own sign-in and settings stay out of reach.
        inherited = {"PATH": os.environ["PATH"]}
        own = {"HOME": str(self.home), "TMPDIR": str(self.scratch)}
        self.environment = inherited | own | self.configure(model)

    def ask(self, prompt, resume=False):
        command = [self.binary, *self.arguments(prompt, resume)]
        run = airlock.run(command, self.gateway_url, self.project, self.environment)
        events = [json.loads(line) for line in run.output.splitlines()]
        return Outcome(run.status == 0, self.last_words(events), events, run.exchanges)


class Codex(Agent):
    binary = "codex"
    dialect = "responses"

    def configure(self, model):
        (self.home / ".codex").mkdir()
        config = CODEX_CONFIG.format(model=model, url=airlock.URL)
        (self.home / ".codex" / "config.toml").write_text(config)
        return {"BRAMA_CLIENT_KEY": CLIENT_KEY}

    def arguments(self, prompt, resume):
        options = ["--json", "--strict-config", "--skip-git-repo-check"]
        return ["exec", *options, *(["resume", "--last"] if resume else []), prompt]

    def reading(self, path):
        """The tool, and its arguments, with which the model reads a file."""
        return "exec_command", {"cmd": f"cat {path.name}", "login": False}

    def last_words(self, events):
        if events[-1]["type"] == "turn.failed":
            return events[-1]["error"]["message"]
        items = [event["item"] for event in events if event["type"] == "item.completed"]
        return [item["text"] for item in items if item["type"] == "agent_message"][-1]


class ClaudeCode(Agent):
    binary = "claude"
    dialect = "messages"

    def configure(self, model):
        return {
            "ANTHROPIC_BASE_URL": airlock.URL,
            "ANTHROPIC_AUTH_TOKEN": CLIENT_KEY,
            "ANTHROPIC_MODEL": model,
            "ANTHROPIC_DEFAULT_HAIKU_MODEL": model,
            "CLAUDE_CODE_MAX_CONTEXT_TOKENS": "128000",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
        }

    def arguments(self, prompt, resume):
        options = ["--print", "--verbose", "--output-format", "stream-json"]
        return [*options, *(["--continue"] if resume else []), prompt]

    def reading(self, path):
        return "Read", {"file_path": str(path)}

    def last_words(self, events):
        return events[-1]["result"]
