#!/bin/sh
# Installs the pinned agents if they are missing or stale, and runs their tests. Arguments go to Vitest.
set -eu
cd "$(dirname "$0")"
if ! cmp -s package-lock.json node_modules/.installed-lock.json; then
  npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
  cp package-lock.json node_modules/.installed-lock.json
fi
cd ../..

export SUITE=agents
set -- node_modules/.bin/vitest run --no-file-parallelism --testTimeout=120000 "$@"
if unshare --map-root-user --net ip link set lo up 2>/dev/null; then
  exec unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
fi
echo "No network namespace is available, so only their own settings keep the agents off the network." >&2
exec "$@"
