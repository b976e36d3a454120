# shellcheck shell=bash
# shellcheck disable=SC2034  # the scripts that source this use its variables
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

# True as well when there is no server yet, since the distribution's is then installed.
distribution_server() {
	! "$PG_CONFIG" --version &>/dev/null || [[ $("$PG_CONFIG" --bindir) == /usr/lib/postgresql/* ]]
}

# Where this checkout builds for this server with these compiler flags.
build_dir() {
	local key
	key=$({ "$PG_CONFIG" --version --bindir && echo "${WFRESUME_CFLAGS-} ${CC-}"; } | cksum)
	echo "$root/.build/pg$(major_version)-${key%% *}"
}

# Copies what the build reads, with its times, into the directory $1.
copy_sources() {
	tar -C "$root" -c --format=posix --exclude='*.o' --exclude='sql/*--*.*.*.sql' \
		Makefile wfresume.control .packaging src sql | tar -C "$1" -x --no-same-owner
}

# Where servers other than the system's are kept between runs.
servers=${WFRESUME_SERVERS:-${XDG_CACHE_HOME:-$HOME/.cache}/wfresume}

# Sets drop_box to a directory that the server's user can write in, removed on exit.
make_drop_box() {
	drop_box=$(mktemp -d /tmp/wfresume.XXXXXX)
	trap 'rm -rf "$drop_box"' EXIT
	chown "$("$support/as-server" id -u)" "$drop_box"
}

# Installs what the package.json in the directory $1 lists, unless that has been done.
npm_install() {
	[[ $root/$1/package.json -nt $root/$1/node_modules ]] || return 0
	echo "Installing the packages of $1/package.json with npm" >&2
	npm install --prefix "$root/$1" --silent --no-package-lock --no-audit --no-fund
	touch "$root/$1/node_modules"
}
