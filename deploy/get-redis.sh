#!/bin/sh
# Run by `make install`. Where the machine has no Redis or Valkey, put one in .venv/bin.
# Only the demo and the tests need it, so going without is no failure.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }

from_conda_forge() {
    for conda in micromamba mamba conda; do
        has "$conda" || continue
        echo "Installing Redis from conda-forge into .tools/redis"
        "$conda" create --quiet --yes --prefix "$PWD/.tools/redis" \
            --override-channels --channel conda-forge redis-server >/dev/null || continue
        ln -sf "$PWD/.tools/redis/bin/redis-server" "$PWD/.tools/redis/bin/redis-cli" .venv/bin/
        return
    done
    return 1
}

# Debian's redis-server package would start a system service. Its program is only a link to one
# in redis-tools, which goes by the name that it is called with.
from_debian() {
    has apt-get && [ "$(id -u)" = 0 ] || return 1
    echo "Installing Debian's redis-tools"
    apt-get -qq update && apt-get -qq install --no-install-recommends redis-tools >/dev/null &&
        ln -sf /usr/bin/redis-check-rdb .venv/bin/redis-server
}

if has redis-server || has valkey-server || [ -x .venv/bin/redis-server ] ||
    from_conda_forge || from_debian; then
    exit 0
elif has brew; then
    line="brew install redis"
elif has dnf; then
    line="sudo dnf install valkey"
else
    line="sudo apt-get install redis-server"
fi
echo "The demo and the tests need Redis 7 or newer. Install it with: $line" >&2
