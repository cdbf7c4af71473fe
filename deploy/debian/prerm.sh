#!/bin/sh
# /var/lib/brama is left even by a purge: it holds grants that exist nowhere else.
set -e
if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
  systemctl disable --now brama
fi
