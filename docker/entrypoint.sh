#!/bin/sh
# Each uid gets a home on the cache volume, since one user can neither write to another's files nor trust them.
# CuPy, the CUDA driver and Hugging Face keep their caches under HOME too.
set -eu
HOME="/cache/$(id -u)"
if ! { [ -d "$HOME" ] || mkdir -m 700 "$HOME"; } 2>/dev/null || [ ! -O "$HOME" ] || [ ! -w "$HOME" ]; then
    echo "wsdgpu: $HOME cannot be this user's own folder, so compiled kernels will not be kept" >&2
    HOME=$(mktemp -d)
fi
# Some libraries ask for a user's name, which an arbitrary uid lacks.
export HOME USER="${USER:-wsdgpu}" WSDGPU_CACHE="${WSDGPU_CACHE:-$HOME/wsdgpu}"
# Taking the shell's place lets the command get SIGTERM.
exec wsdgpu "$@"
