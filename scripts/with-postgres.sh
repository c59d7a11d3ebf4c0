#!/bin/sh
# Runs a command beside a throwaway PostgreSQL cluster on loopback, and removes the cluster afterwards.
#
#   scripts/with-postgres.sh COMMAND [ARGUMENT...]
#
# The command gets DRAGOMAN_TEST_POSTGRES, the address of a superuser, and DRAGOMAN_TEST_POSTGRES_CONTROL,
# a program that takes `stop`, `start` or `restart`. Stopping is abrupt, as in a crash.
# FSYNC=off spares tests the disk, which can make a restart take many seconds. Leave it on to measure speed.
set -eu

if [ $# -eq 0 ]; then
  echo "Usage: $0 COMMAND [ARGUMENT...]" >&2
  exit 2
fi

# Debian keeps the server's programs off the PATH.
pg_ctl=$(command -v pg_ctl || ls /usr/lib/postgresql/*/bin/pg_ctl 2>/dev/null | sort -V | tail -n 1)
if [ -z "$pg_ctl" ]; then
  echo "PostgreSQL is not installed. On Debian: apt-get install postgresql" >&2
  exit 1
fi

home=$(mktemp -d)
control="$home/control"
trap '"$control" stop >/dev/null 2>&1 || true; rm -rf "$home"' EXIT
trap 'exit 130' INT TERM

port=$(node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(String(s.address().port)); s.close(); })')
password=$(node -p 'crypto.randomUUID()')
mkdir "$home/cluster"
echo "$password" >"$home/cluster/password"

# PostgreSQL refuses to run as root.
as_owner=
if [ "$(id -u)" -eq 0 ]; then
  as_owner="$(command -v runuser || echo /usr/sbin/runuser) -u postgres --"
  chmod 711 "$home"
  chown -R postgres "$home/cluster"
  chmod 700 "$home/cluster"
fi

cat >"$control" <<SCRIPT
#!/bin/sh
cd "$home/cluster"
exec $as_owner "$pg_ctl" "\$@" --silent --pgdata data --log log --mode immediate
SCRIPT
chmod 700 "$control"

"$control" initdb -o "--username dragoman --pwfile password --auth scram-sha-256 --encoding UTF8 --no-locale --no-sync"
cat >>"$home/cluster/data/postgresql.conf" <<SETTINGS
listen_addresses = '127.0.0.1'
port = $port
unix_socket_directories = ''
fsync = ${FSYNC:-on}
SETTINGS
"$control" start

export DRAGOMAN_TEST_POSTGRES="postgres://dragoman:$password@127.0.0.1:$port/postgres"
export DRAGOMAN_TEST_POSTGRES_CONTROL="$control"
"$@"
