#!/usr/bin/env bash
# Runs a command beside a throw-away PostgreSQL on loopback, whose URL is in BRAMA_TEST_POSTGRES
# and whose programs are on PATH. Installs Debian's postgresql if there is none.
set -euo pipefail

find_programs() {
    local folder
    for folder in /usr/lib/postgresql/*/bin; do
        if [[ -x $folder/initdb ]]; then PATH=$folder:$PATH; fi
    done
    command -v initdb >/dev/null
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# PostgreSQL refuses to run as root.
as_owner() (
    cd "$cluster"
    if ((EUID == 0)); then runuser -u postgres -- "$@"; else "$@"; fi
)

stop() {
    as_owner pg_ctl --silent -D data -m immediate stop || true
    rm -rf "$cluster"
}

if ! find_programs; then
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq postgresql openssl
    find_programs
fi

cluster=$(mktemp -d /tmp/brama-postgres.XXXXXX)
trap stop EXIT
password=$(python3 -c 'import secrets; print(secrets.token_hex())')
port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
echo "$password" >"$cluster/password"
if ((EUID == 0)); then chown -R postgres "$cluster"; fi

as_owner initdb -D data -U brama --pwfile password -A password -E UTF8 --no-locale --no-sync >/dev/null
as_owner pg_ctl --silent -D data -l log -o "-h 127.0.0.1 -p $port -k '' -F -N 300" start ||
    { cat "$cluster/log" >&2 && exit 1; }

BRAMA_TEST_POSTGRES=postgres://brama:$password@127.0.0.1:$port/postgres "$@"
