"""A gateway, the scripted services around it, and the browser that opens its console."""

import json
import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from harness.gateway import CLIENT_KEY, Gateway
from harness.provider import Gate, Json, Stream, key_of
from harness.wire import WIRES

CHAT = WIRES["chat"]
VAULT = Path(__file__).resolve().parents[1] / "blackbox" / "fixtures" / "skarbiec.sh"
READER_TOKEN = "console-suite-read-only-token"
VIEWS = ["Accounts", "Requests", "Spend", "Keys", "Models", "Journal", "Connect"]
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def launch(playwright):
    names = filter(None, [os.environ.get("CHROMIUM"), "chromium", "chromium-browser"])
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        raise FileNotFoundError("Chromium is not on PATH: install it or set CHROMIUM")
    return playwright.chromium.launch(
        executable_path=path,
        args=[*OFFLINE, "--disable-quic"],
        # As in an operator's browser.
        ignore_default_args=["--disable-back-forward-cache"],
    )


def refusal(message, seconds=600):
    error = CHAT.error("requests", "rate_limit_exceeded", message)
    return Json(error, 429, {"retry-after": seconds})


def windows(short, long):
    """A usage report with these percentages of five hours and of a week."""

    def window(used, length):
        resets = int(length * (1 - (used or 0) / 125))
        return {"used_percent": used, "limit_window_seconds": length, "reset_after_seconds": resets}

    limit = {"primary_window": window(short, 18_000), "secondary_window": window(long, 604_800)}
    return Json({"rate_limit": limit})


def grant(name, seconds=3600):
    return {
        "access_token": key_of(name),
        "refresh_token": f"refresh-token-of-{name}",
        "expires_at": time.time() + seconds,
    }


class Stage:
    """Has providers `openai`, `anthropic` and `plan`, which takes grants and reports usage."""

    def __init__(self, folder, provider):
        self.folder, self.provider = folder, provider
        self.gateway, self.url = None, None
        (folder / "items").mkdir()
        (folder / "generation").write_text("0")
        (folder / "skarbiec").symlink_to(VAULT)
        (folder / "weles.token").write_text(key_of("weles"))
        (folder / "reader.token").write_text(READER_TOKEN)
        self._tables = f"""
            [admins.auditor]
            token = {{ file = "reader.token" }}
            read_only = true
            [models."openai/small"]
            price = {{ input = 1000, output = 10000 }}
            [providers.plan]
            profile = "openai"
            base_url = "{provider.url}/v1"
            usage_url = "{provider.url}/usage"
            models = ["small"]
            oauth = {{ token_url = "{provider.url}/token", client_id = "console-suite" }}
            [weles]
            url = "{provider.url}"
            token = {{ file = "weles.token" }}
            [skarbiec]
            bin = {json.dumps(str(folder / "skarbiec"))}
        """

    def start(self, accounts=(), tables=""):
        """After `stop`, starts again at the same address."""
        port = self.url.rpartition(":")[2] if self.url else 0
        settings = {"port": port, "extra": self._tables + tables, "models": ["small"]}
        self.gateway = Gateway(self.folder, self.provider.url, accounts, **settings).__enter__()
        self.url = self.gateway.url
        self.token = (self.folder / "state" / "admin.token").read_text().strip()

    def stop(self):
        if self.gateway:
            self.gateway.__exit__()
        self.gateway = None

    def restart(self, **settings):
        self.stop()
        self.start(**settings)

    def send(self, path, body=None, token=None):
        headers = {"content-type": "application/json"}
        if token:
            headers["authorization"] = f"Bearer {token}"
        request = Request(self.url + path, body and json.dumps(body).encode(), headers)
        try:
            response = build_opener(ProxyHandler({})).open(request)
        except HTTPError as refused:
            response = refused
        with response:
            response.body = response.read()
        return response

    def admin(self, path, body=None):
        response = self.send(path, body, self.token)
        assert response.status == 200, response.body
        return json.loads(response.body)

    def act(self, action, name, **fields):
        return self.admin(
            f"/v1/admin/subscription-pool/{action}", {"subscription_id": name} | fields
        )

    def add(self, name, provider="openai", **fields):
        self.act("add", name, provider=provider, **(fields or {"api_key": key_of(name)}))

    def read_usage(self, **reports):
        self.provider.readings |= {(name, "/usage"): report for name, report in reports.items()}
        self.admin("/v1/plan-usage", {"reason": "a test"})

    def ask(self, model="openai/small", key=CLIENT_KEY, **fields):
        body = {"model": model, "messages": [{"role": "user", "content": "Hi"}]}
        return self.send("/v1/chat/completions", body | fields, key)

    def create_key(self, name, **limits):
        return self.admin("/v1/admin/keys", {"name": name} | limits)["key"]

    def invent_usage(self, rows):
        """Each row has the hours ago and some columns. The gateway must be stopped."""
        hour = int(time.time() // 3600)
        names = {"client": "sdk", "team": "", "tags": "", "model": "openai/small"}
        with closing(sqlite3.connect(self.folder / "state" / "ledger.sqlite")) as db, db:
            columns = [column[1] for column in db.execute("PRAGMA table_info(call_hours)")]
            for ago, given in rows:
                row = names | given | {"hour": (hour - ago) * 3_600_000}
                marks = ", ".join("?" * len(columns))
                values = [row.get(column, 0) for column in columns]
                db.execute(f"INSERT INTO call_hours VALUES ({marks})", values)
            db.execute(
                "INSERT OR REPLACE INTO usage_totals SELECT account, SUM(requests), SUM(failures),"
                " SUM(input_tokens), SUM(output_tokens), 0 FROM call_hours GROUP BY account"
            )

    def account(self, name):
        rows = self.admin("/v1/subscription-pool")["subscriptions"]
        return next((row for row in rows if row["id"] == name), None)

    def journal(self):
        lines = (self.folder / "state" / "journal.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def add_vault_account(self, name, instruction):
        """Its sign-in waits for a person until the returned gate opens, and then fails."""
        item = {"schema": "skarbiec.item.v2", "kind": "bundle"}
        item["fields"] = {"value": json.dumps(grant(name))}
        (self.folder / "items" / name).write_text(json.dumps(item))
        named = ["subscription_item", "login_item", "account_ref", "login_method"]
        identity = dict.fromkeys([*named, "account_revision", "source_revision"], name)
        identity |= {"ok": True, "subscription_id": name, "provider": "openai"}
        failure = {"code": "provider_challenge_refused", "message": "Nobody confirmed."}
        gate = Gate()
        events = [
            {"event": "stage", "stage": "browser_started"},
            {"event": "stage", "stage": "password_accepted"},
            {"event": "stage", "stage": "second_factor"},
            {"event": "operator_request", "request": {"instruction": instruction}},
            {"event": "result", "ok": False, "failure": failure | {"retryable": False}},
        ]
        *before, result = (json.dumps(identity | event) + "\n" for event in events)
        run = Stream([*before, gate, result], content_type="application/x-ndjson")
        self.provider.script(
            "weles", lambda call: run if call.path == "/reauth" else Json(identity)
        )
        self.add(name, "plan", skarbiec=name)
        return gate

    def open(self, page, address="", token=None):
        page.goto(f"{self.url}/console{address}")
        page.get_by_label("Admin token").fill(token or self.token)
        page.keyboard.press("Enter")
        page.get_by_text("Live", exact=True).wait_for()


def visit(page, view):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=view).click()
    page.locator("nav [aria-current]", has_text=view).wait_for()


def until(look, patience=30):
    """What `look` gives, once that is something. Each look waits for an answer of its own."""
    deadline = time.monotonic() + patience
    while not (found := look()):
        assert time.monotonic() < deadline, "it did not come about"
    return found
