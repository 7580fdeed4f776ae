#!/bin/sh
# Gives Grafana's admin a random password at the first start, in place of "admin", and then runs the arguments.
set -eu
if [ ! -s "$GF_SECURITY_ADMIN_PASSWORD__FILE" ]; then
    (umask 077 && head -c 24 /dev/urandom | base64 >"$GF_SECURITY_ADMIN_PASSWORD__FILE")
fi
exec "$@"
