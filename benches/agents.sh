#!/usr/bin/env bash
# Installs the SDKs and LiteLLM under the target folder, builds Brama, and runs agents.py.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

install() {
    local venv=target/bench-$1
    shift
    [[ -d $venv ]] || python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# Apart, because LiteLLM needs other versions of the SDKs.
install sdks -r tests/sdk/requirements.txt
install litellm 'litellm[proxy]==1.108.22'
cargo build --profile dist --locked
exec target/bench-sdks/bin/python benches/agents.py "$@"
