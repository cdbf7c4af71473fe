// What to paste into each client. The key stays in a variable, so that no snippet holds a secret.

/** @param {string} text As one word of a shell. */
const shell = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/** A JSON string is also one in Python and in TOML. */
const quoted = JSON.stringify;

/** @type {Record<string, { name: string, where: string, text: (url: string, model: string) => string }>} */
export const SNIPPETS = {
  curl: {
    name: "curl",
    where: "Run this in a shell.",
    text: (url, model) => `curl ${shell(`${url}/v1/chat/completions`)} \\
  -H "Authorization: Bearer $BRAMA_CLIENT_KEY" -H 'Content-Type: application/json' \\
  -d ${shell(JSON.stringify({ model, messages: [{ role: "user", content: "Say hello." }] }))}`,
  },
  openai: {
    name: "OpenAI SDK",
    where: "Run this in Python.",
    text: (url, model) => `import os
from openai import OpenAI

client = OpenAI(base_url=${quoted(`${url}/v1`)}, api_key=os.environ["BRAMA_CLIENT_KEY"])
messages = [{"role": "user", "content": "Say hello."}]
print(client.chat.completions.create(model=${quoted(model)}, messages=messages).choices[0].message.content)`,
  },
  anthropic: {
    name: "Anthropic SDK",
    where: "Run this in Python.",
    text: (url, model) => `import os
from anthropic import Anthropic

client = Anthropic(base_url=${quoted(url)}, api_key=os.environ["BRAMA_CLIENT_KEY"])
messages = [{"role": "user", "content": "Say hello."}]
print(client.messages.create(model=${quoted(model)}, max_tokens=1024, messages=messages).content[-1].text)`,
  },
  google: {
    name: "Google's SDK",
    where: "Run this in Python.",
    text: (url, model) => `import os
from google import genai

client = genai.Client(api_key=os.environ["BRAMA_CLIENT_KEY"], http_options={"base_url": ${quoted(url)}})
print(client.models.generate_content(model=${quoted(model)}, contents="Say hello.").text)`,
  },
  ...Object.fromEntries(
    Object.entries({
      claude: "Claude Code",
      codex: "Codex CLI",
      gemini: "Gemini CLI",
      opencode: "opencode",
    }).map(([program, name]) => [
      program,
      {
        name,
        where:
          "Run this in a shell. It needs the brama command, and changes none of the agent's files.",
        text: (/** @type {string} */ url, /** @type {string} */ model) =>
          `brama run --url ${shell(url)} --model=${shell(model)} -- ${program}`,
      },
    ]),
  ),
};
