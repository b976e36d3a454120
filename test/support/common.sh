# shellcheck shell=bash
# Sourced by the harness, packaging and CI scripts.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
support=$root/test/support
export PG_CONFIG=${PG_CONFIG:-pg_config}

# A calling make must not pass its job server or its variables to the builds started here.
unset MAKEFLAGS MFLAGS MAKELEVEL

die() {
	echo "wfresume: $*" >&2
	exit 1
}

major_version() {
	"$PG_CONFIG" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'
}

# Where this checkout builds for this server with these compiler flags.
build_dir() {
	local key
	key=$({ "$PG_CONFIG" --version --bindir && echo "${WFRESUME_CFLAGS-} ${CC-}"; } | cksum)
	echo "${WFRESUME_BUILD:-$root/.build}/pg$(major_version)-${key%% *}"
}

# Copies what the build reads, with its times, into the directory $1.
copy_sources() {
	tar -C "$root" -c --format=posix --exclude='*.o' --exclude='sql/*--*.*.*.sql' \
		Makefile wfresume.control .packaging src sql | tar -C "$1" -x --no-same-owner
}
