#!/bin/sh
set -e
[ "$1" = configure ] || exit 0

if ! getent passwd brama >/dev/null; then
  adduser --quiet --system --group --no-create-home --home /var/lib/brama brama
fi
# Keys are kept here.
chown root:brama /etc/brama
chmod 750 /etc/brama

if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  systemctl try-restart brama
fi
