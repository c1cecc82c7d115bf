#!/usr/bin/env bash
# distribution.sh BUILD_DIRECTORY: the tarball passes distcheck, and programs that are installed
# from it, or from a clone, run with their source deleted.
set -euo pipefail
build=$(cd "$1" && pwd)
top=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
MAKEFLAGS=-sj$(nproc)
export MAKEFLAGS

install_and_run() {
    local prefix=$scratch/prefix-$1 file
    (cd "$scratch/$1" && ./configure -q --prefix="$prefix" && make && make install) >/dev/null
    rm -rf "${scratch:?}/$1"
    for file in share/man/man1/xkernels.1 share/man/man7/xspace-tools.7 include/xspace.mk \
        share/xspace-tools/xspace_records.proto share/bash-completion/completions/xopprof; do
        [[ -s $prefix/$file ]]
    done
    PATH=$prefix/bin:$PATH bash -o pipefail -c 'xspace-cat "$1" | xkernels --topk 10 | xopprof' - \
        "$top/tests/fixtures/example" | grep jit_train_step >/dev/null
    echo "installed from the $1: ok"
}

make -C "$build" distcheck | sed '/^PASS\|^  [A-Z]/d' | tail -n 15
mkdir "$scratch/tarball"
tar -xf "$build"/xspace-tools-*.tar.gz -C "$scratch/tarball" --strip-components=1
install_and_run tarball

git clone -q "file://$top" "$scratch/clone"
autoreconf -i "$scratch/clone" 2>/dev/null
install_and_run clone
