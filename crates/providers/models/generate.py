"""Makes Brama's model table from LiteLLM's, and prints it.

    pip download --no-deps litellm
    python3 generate.py litellm-*.whl > table.json

The argument is LiteLLM's wheel, or its model_prices_and_context_window.json.
"""

import json
import re
import sys
import zipfile
from pathlib import Path
from typing import Any

Row = dict[str, Any]

IN_WHEEL = "litellm/model_prices_and_context_window_backup.json"
PROVIDERS = [
    "anthropic",
    "azure",
    "chatgpt",
    "deepseek",
    "gemini",
    "groq",
    "mistral",
    "moonshot",
    "openai",
    "openrouter",
    "xai",
]
# Hosts of many models, by LiteLLM's name and with Brama's. Only their current chat models get a row.
HOSTS = {
    "bedrock": "bedrock",
    "bedrock_converse": "bedrock",
    "cerebras": "cerebras",
    "dashscope": "dashscope",
    "fireworks_ai": "fireworks",
    "together_ai": "together",
    "vertex_ai": "vertex",
    "vertex_ai-anthropic_models": "vertex",
    "vertex_ai-language-models": "vertex",
    "zai": "zai",
}
# The ids that a host takes. LiteLLM also has rows for a region, a size class or a short name.
HOSTED_ID = {
    "bedrock": r"[a-z0-9-]+\.[^/@]+",
    "fireworks": r"accounts/.+",
    "together": r".+/.+",
    "vertex": r"(gemini|claude)-[^/]+",
}
# A model that ended since then keeps its row, so that `brama check` can name its successor.
LONG_RETIRED = "2026-10-01"
SAME_AT_CLOUDS = ["efforts", "thinking", "sampling", "forced_tools", "prefill"]
BEDROCK_GEOGRAPHY = re.compile(r"(?<=^bedrock/)(us|eu|apac|global)\.")
OPENAI = {"openai", "azure", "chatgpt"}
# Rows that only price a size, a region or a tool.
NOT_A_MODEL = re.compile(
    r"^(ft:|container$|(low|medium|high|hd|standard|\d+-x-\d+)/"
    r"|(us|eu|apac|us-gov|global|global-standard)/)"
)
PROVIDER_PREFIX = re.compile(
    r"^(azure_ai|azure|chatgpt|deepseek|gemini|groq|mistral|moonshot|openrouter|xai"
    r"|bedrock|cerebras|dashscope|fireworks_ai|together_ai|vertex_ai|zai)/"
)
EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"]
PRICES = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cache_read": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
    "cache_write_long": "cache_creation_input_token_cost_above_1hr",
    "audio_input": "input_cost_per_audio_token",
    "audio_output": "output_cost_per_audio_token",
    "image_input": "input_cost_per_image_token",
    "image_output": "output_cost_per_image_token",
}
# By a model's mode: the prices that are not by the token, with LiteLLM's keys and a factor.
UNIT_PRICES: dict[str, list[tuple[str, str, float]]] = {
    "image_generation": [
        ("per_image", "output_cost_per_image", 1),
        ("per_image", "input_cost_per_image", 1),
    ],
    "audio_speech": [
        ("characters", "input_cost_per_character", 1e6),
        ("per_minute", "output_cost_per_second", 60),
    ],
    "audio_transcription": [("per_minute", "input_cost_per_second", 60)],
}
TIERS = ["flex", "priority", "ultrafast"]
LONG_CONTEXT = re.compile(r"input_cost_per_token_above_(\d+)k_tokens")
# These are priced by the song, which LiteLLM writes as 0 a token.
NOT_BY_TOKEN = re.compile(r"gemini/lyria-")
# Google's introductory prices, which doubled on 2027-01-01. LiteLLM may still have them.
INTRODUCTORY = [
    (r"(gemini|vertex)/gemini-(3\.[678]-flash|flash-latest)$", 0.75),
    (r"gemini/gemini-3\.8-flash(-lite)?-tts$", 0.5),
]
# What LiteLLM does not record, from the providers' own documents and SDKs. The first match counts.
KNOWN_EFFORTS = [
    (r"deepseek/", ["none", "low", "high", "max"]),
    (r"xai/grok-4\.20-(?!multi-agent)", []),
    (r"xai/grok-4\.3", ["none", "low", "medium", "high"]),
    (r"xai/grok-4\.[6-9]", ["low", "medium", "high", "xhigh"]),
    (r"groq/qwen/", ["none", "low", "medium", "high"]),
    (
        r"(gemini|vertex)/gemini-2\.5-flash",
        ["none", "minimal", "low", "medium", "high"],
    ),
    (r"cerebras/gpt-oss|fireworks/.*/gpt-oss", ["low", "medium", "high"]),
]
KNOWN_ROWS: dict[str, Row] = {"kimi/kimi-for-coding": {"context_window": 262_144}}


def is_claude(name: str) -> bool:
    """Claude as Anthropic's own API takes it, which the clouds pass on."""
    return bool(re.match(r"(anthropic|bedrock|vertex)/.*claude-", name))


def efforts(name: str, row: Row) -> list[str] | None:
    if "reasoning_effort_levels" in row:
        return [
            effort for effort in EFFORTS if effort in row["reasoning_effort_levels"]
        ]
    if not row.get("supports_reasoning"):
        return [] if "max_input_tokens" in row else None
    if is_claude(name) and not row.get("supports_output_config"):
        return []
    for pattern, known in KNOWN_EFFORTS:
        if re.match(pattern, name):
            return known
    flags = {effort: f"supports_{effort}_reasoning_effort" for effort in EFFORTS}
    # The provider's own range applies to a model of which LiteLLM says no more.
    if row["litellm_provider"] in ("openrouter", "moonshot", "mistral"):
        return None
    if row["litellm_provider"] in HOSTS and not re.search("claude-|/gemini-", name):
        return None
    usual = ("low", "medium", "high")
    return [effort for effort in EFFORTS if row.get(flags[effort], effort in usual)]


def dialects(row: Row) -> list[str] | None:
    """Only for a model that one of its provider's two dialects does not serve."""
    if row["litellm_provider"] not in ("openai", "azure", "xai"):
        return None
    endpoints = row.get("supported_endpoints", [])
    if row["mode"] == "responses" and "/v1/chat/completions" not in endpoints:
        return ["responses"]
    if row.get("supports_audio_output") or (
        endpoints and "/v1/responses" not in endpoints
    ):
        return ["chat"]
    return None


def thinking(name: str, row: Row) -> list[str] | None:
    if not is_claude(name):
        return None
    is_adaptive = row.get("supports_adaptive_thinking", False)
    takes = {
        "disabled": not row.get("thinking_always_on"),
        "enabled": not is_adaptive or row.get("supports_legacy_thinking"),
        "adaptive": is_adaptive,
    }
    return [mode for mode, is_taken in takes.items() if is_taken]


def sampling(name: str, row: Row) -> str | None:
    if row.get("supports_sampling_params") is False:
        return "never"
    if row["litellm_provider"] in OPENAI and row.get("supports_reasoning"):
        can_stop_reasoning = "/gpt-5." in name and row.get(
            "supports_none_reasoning_effort"
        )
        return "without_reasoning" if can_stop_reasoning else "never"
    return None


def rates(row: Row, suffix: str = "") -> dict[str, float]:
    # OpenAI's longer cache lifetime is 12 hours, and Anthropic's one hour.
    row = {
        key.replace("_above_12hr", "_above_1hr"): value for key, value in row.items()
    }
    found = {
        ours: round(row[key + suffix] * 1e6, 6)
        for ours, key in PRICES.items()
        if key + suffix in row
    }
    # Only the image endpoints count a request's images apart.
    if row.get("mode") != "image_generation":
        found.pop("image_input", None)
    # A write that "costs 0" has no surcharge: its tokens are ordinary input.
    return {ours: rate for ours, rate in found.items() if rate or ours != "cache_write"}


def variant(base: dict[str, float], own: dict[str, float]) -> Row:
    """A rate that the variant lacks moves in step with its input."""
    factor = own["input"] / base["input"]
    return {ours: round(rate * factor, 6) for ours, rate in base.items()} | own


def week_hours(windows: list[Row]) -> list[list[int]]:
    spans = []
    for window in windows:
        hours = window["hours_utc"]
        for day in window.get("weekdays", range(1, 8)):
            for span in [hours] if isinstance(hours, str) else hours:
                start, end = (int(time[:2]) for time in span.split("-"))
                parts = [(start, end)] if start < end else [(0, end), (start, 24)]
                midnight = (day - 1) * 24
                spans += [[midnight + a, midnight + b] for a, b in parts if a < b]
    return spans


def variants(row: Row, base: dict[str, float]) -> list[Row]:
    """From the most general to the most particular."""
    lengths = sorted(int(it[1]) for key in row if (it := LONG_CONTEXT.fullmatch(key)))
    found = []
    for tier in ["", *TIERS]:
        for length in [0, *lengths]:
            suffix = f"_above_{length}k_tokens" * bool(length) + f"_{tier}" * bool(tier)
            if suffix and "input" in (own := rates(row, suffix)):
                conditions = {"above": length * 1000, "tier": tier}
                given = {name: value for name, value in conditions.items() if value}
                found.append(given | variant(base, own))
    for tier in row.get("tiered_pricing", [])[1:]:
        found.append({"above": int(tier["range"][0])} | variant(base, rates(tier)))
    if off_peak := row.get("off_peak_pricing"):
        hours = week_hours(off_peak.get("windows", [off_peak]))
        found.append({"hours": hours} | variant(base, rates(off_peak)))
    return found


def multipliers(name: str, row: Row) -> Row | None:
    uplift = row.get("regional_endpoint_uplift_multiplier")
    if uplift and name.startswith("vertex/"):
        return {"regional": uplift}
    return row.get("provider_specific_entry") if name.startswith("anthropic/") else None


def unit_price(row: Row) -> Row:
    for ours, key, factor in UNIT_PRICES.get(row["mode"], []):
        if row.get(key):
            return {ours: round(row[key] * factor, 6)}
    return {}


def price(name: str, row: Row) -> Row | None:
    base = rates((row.get("tiered_pricing") or [row])[0])
    if "input" not in base or NOT_BY_TOKEN.match(name):
        return None
    if any(
        re.match(models, name) and base["input"] == old for models, old in INTRODUCTORY
    ):
        return price(
            name,
            {
                key: it * 2 if "cost" in key and "token" in key else it
                for key, it in row.items()
            },
        )
    # A router's row has only its fee. The model that answers has the rest.
    if row["mode"] == "chat" and base["input"] and not base.get("output"):
        return None
    search = row.get("search_context_cost_per_query", {})
    more = {
        "web_search": round(search.get("search_context_size_medium", 0) * 1e3, 6),
        "searches_count_once": bool(
            search and re.match(r"(gemini|vertex)/gemini", name)
        )
        and row.get("web_search_billing_unit") != "per_query",
        "multipliers": multipliers(name, row),
        "variants": base["input"] and variants(row, base),
    }
    return base | {key: value for key, value in more.items() if value}


def conversation_facts(name: str, row: Row) -> Row:
    provider = row["litellm_provider"]
    reasons = row.get("supports_reasoning")
    # An absent flag is a no only in a row that is filled in.
    is_complete = "supports_vision" in row
    is_early_reasoner = re.search(r"/(o1|o3-mini)", name)
    refuses_stops = (
        reasons and provider in ("xai", "openai", "azure") and not is_early_reasoner
    )
    return {
        "max_output": row.get("max_output_tokens"),
        "speaks": ["chat"] if "-search-" in name else dialects(row),
        "efforts": efforts(name, row),
        "default_effort": row.get("default_reasoning_effort"),
        "thinking": thinking(name, row),
        "sampling": sampling(name, row),
        "stops": False if refuses_stops else None,
        "forced_tools": provider != "zai" and row.get("supports_forced_tool_use"),
        "schemas": False if row.get("supports_response_schema") is False else None,
        "prefill": row.get("supports_assistant_prefill") if is_claude(name) else None,
        "late_system": row.get("supports_mid_conversation_system", False)
        if is_claude(name)
        else None,
        "images": row.get("supports_vision"),
        "pdf": row.get("supports_pdf_input"),
        "audio": row.get("supports_audio_input", False if is_complete else None),
    }


def facts(name: str, row: Row) -> Row:
    converses = row["mode"] in ("chat", "responses")
    known = {
        # LiteLLM's "chat" includes speech and moderation models, which Brama tells by their names.
        "chats": None if converses else False,
        "context_window": row.get("max_input_tokens"),
        **(conversation_facts(name, row) if converses else {}),
        "shutdown": row.get("deprecation_date"),
        "successor": PROVIDER_PREFIX.sub("", row.get("successor_model", "")) or None,
        "price": (price(name, row) or {}) | unit_price(row) or None,
    }
    return {key: value for key, value in known.items() if value is not None}


def hosted_name(key: str, row: Row) -> str | None:
    section = HOSTS.get(row.get("litellm_provider", ""))
    model = PROVIDER_PREFIX.sub("", key)
    # Fireworks has hundreds of rows for models that it serves only on a rented GPU.
    is_served = section != "fireworks" or any(
        row.get(mark)
        for mark in ("supports_function_calling", "cache_read_input_token_cost")
    )
    is_wanted = (
        section
        and is_served
        and (row.get("mode") == "chat" or (section == "together" and unit_price(row)))
        and row.get("deprecation_date", LONG_RETIRED) >= LONG_RETIRED
        and re.fullmatch(HOSTED_ID.get(section, ".+"), model)
    )
    return f"{section}/{model}" if is_wanted else None


def as_at_anthropic(name: str, table: dict[str, Row]) -> Row:
    """What a cloud's Claude takes. LiteLLM keeps that up to date only in Anthropic's own row."""
    model = re.fullmatch(r"(?:bedrock|vertex)/.*?(claude-.+?)(?:-v\d.*|@.+)?", name)
    own = table.get(f"anthropic/{model[1]}", {}) if model else {}
    return {fact: own[fact] for fact in SAME_AT_CLOUDS if fact in own}


def is_copy(name: str, table: dict[str, Row]) -> bool:
    """Brama finds such a Bedrock model under its id without the geography."""
    plain = BEDROCK_GEOGRAPHY.sub("", name)
    return (
        plain != name
        and plain in table
        and table[plain].get("price") == table[name].get("price")
    )


def read(path: Path) -> tuple[dict[str, Row], str]:
    if not zipfile.is_zipfile(path):
        return json.loads(path.read_bytes()), "LiteLLM"
    with zipfile.ZipFile(path) as wheel:
        return json.loads(wheel.read(IN_WHEEL)), "LiteLLM " + path.name.split("-")[1]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    source, origin = read(Path(sys.argv[1]))
    table = dict(KNOWN_ROWS)
    for key, row in source.items():
        provider = row.get("litellm_provider")
        model = key.removeprefix(f"{provider}/")
        if provider in PROVIDERS and "mode" in row and not NOT_A_MODEL.match(model):
            name = f"{provider}/{model}"
            table[name] = facts(name, row) | table.get(name, {})
        elif hosted := hosted_name(key, row):
            table[hosted] = facts(hosted, row) | table.get(hosted, {})
    table = {name: row | as_at_anthropic(name, table) for name, row in table.items()}
    credit = f"Derived from the model table of {origin}. Copyright (c) 2023 Berri AI. MIT License."
    rows = (
        f"{json.dumps(name)}:{json.dumps(table[name], separators=(',', ':'))}"
        for name in sorted(table)
        if not is_copy(name, table)
    )
    print(f'{{"source":{json.dumps(credit)},"models":{{')
    print(",\n".join(rows))
    print("}}")


if __name__ == "__main__":
    main()
