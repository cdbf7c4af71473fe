#!/bin/sh
# A stand-in for the Skarbiec vault, with one item that is kept beside this file.
set -eu
item=${0%/*}/item.json

case $1 in
get) cat "$item" ;;
set-json) cat >"$item" && echo '{"ok":true}' ;;
*) exit 2 ;;
esac
