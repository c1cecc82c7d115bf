#!/usr/bin/env bash
# run.sh SECONDS [TARGET...]: fuzzes capture, stream, riegeli, table and hlo under ASan and UBSan.
# It first checks that the seeds parse; with 0 seconds it does only that. Inputs that crash go to
# tests/fuzz/finds/, which the tests replay.
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=${1:?how many seconds for each target?}
targets=("${@:2}")
((${#targets[@]})) || targets=(capture stream riegeli table hlo)
top=$PWD work=$PWD/.build-fuzz
PATH=$top/.build/bin:$PATH
max_bytes=40000

build() {
    local flags=(-O1 -g '-fsanitize=address,undefined,float-cast-overflow' -fno-sanitize-recover=all)
    local objects=() parts program name libraries
    ./bootstrap build clang libclang-rt-dev python3 zstd
    mkdir -p "$work"
    cd "$work"
    [[ -f Makefile ]] ||
        ../configure -q --with-riegeli CC=clang CFLAGS="${flags[*]} -fsanitize=fuzzer-no-link"
    make -s -j"$(nproc)"
    # Each program becomes one object that shows only its main.
    for program in xspace-cat xkernels xopprof xstep xhlo; do
        name=${program/-/_}_main
        mapfile -t parts < <(find "$program" -name '*.o')
        ld -r --force-group-allocation -o "$name.o" "${parts[@]}"
        objcopy --redefine-sym "main=$name" --keep-global-symbol "$name" "$name.o"
        objects+=("$name.o")
    done
    read -ra libraries < <(sed -n 's/^LIBS = //p' Makefile)
    clang "${flags[@]}" -fsanitize=fuzzer -include config.h -I.. -I. -o fuzz ../tests/fuzz/fuzz.c \
        "${objects[@]}" common/libxspace.a "${libraries[@]}"
}

seed() {
    local fixtures=$top/tests/fixtures file name program
    rm -rf seeds
    mkdir -p seeds/{capture,stream,riegeli,table,hlo}
    cd seeds
    for file in "$fixtures"/*.txt; do
        name=$(basename "$file" .txt)
        python3 "$top/tests/mkspace.py" <"$file" >"capture/$name.seed"
    done
    for file in "$fixtures"/*/*.xplane.pb.zst; do
        zstd -qdc "$file" >"capture/$(basename "$file" .xplane.pb.zst).seed"
    done
    for file in capture/*.seed; do
        name=$(basename "$file")
        xspace-cat -q --from 0 "$file" >"stream/$name"
        xhlo -q --extract hlo "$file" >/dev/null 2>&1 || (($? == 4))
        for program in xkernels xopprof xstep; do
            {
                $program -q -O pb "$file" >"stream/$program-$name" &&
                    $program -q --topk 5 "$file" >"table/$program-$name" &&
                    $program -q --topk 5 -O csv "$file" >"table/$program-csv-$name"
            } 2>/dev/null || (($? == 4))
        done
    done
    for file in "$fixtures"/jax/*.hlo_proto.pb.zst; do
        zstd -qdc "$file" >"hlo/$(basename "$file" .zst)"
    done
    python3 - "$fixtures"/riegeli/{brotli,snappy,zstd}.xplane.riegeli <<'END'
import pathlib, struct, sys
for path in map(pathlib.Path, sys.argv[1:]):
    data = bytearray(path.read_bytes())
    for offset in 24, 40, 64, 80:  # the hashes of the signature and of the first chunk
        data[offset:offset + 8] = data[:8]
    end = 104 + int.from_bytes(data[72:80], "little")
    pathlib.Path("riegeli", path.name).write_bytes(data[:end])
# An uncompressed chunk, in which mutations reach the capture. The reader ignores the record sizes.
capture, magic = pathlib.Path("capture/gpu.seed").read_bytes(), data[:8]
header = struct.pack("<8sQ8sQQ", magic, 2 + len(capture), magic, 1 << 8 | ord("r"), len(capture))
pathlib.Path("riegeli/plain").write_bytes(data[:64] + header + bytes(2) + capture)
END
    # libFuzzer would cut a longer seed, which would then not parse.
    find . -type f \( -size "+${max_bytes}c" -o -empty \) -delete
    cd ..
}

check_seeds() {
    FUZZ_TARGET=$1 FUZZ_CHECK=1 ./fuzz -max_len=$max_bytes "seeds/$1"/* 2>check.log ||
        { tail -n 30 check.log >&2 && false; }
    echo "$1: $(grep -c ^Executed check.log) seeds parse"
}

build
seed
for target in "${targets[@]}"; do
    check_seeds "$target"
    ((seconds)) || continue
    mkdir -p "corpus/$target"
    # A zstd frame may ask for a window of 2 GiB, which is just over libFuzzer's own limit.
    FUZZ_TARGET=$target ./fuzz "corpus/$target" "seeds/$target" -max_total_time="$seconds" \
        -max_len=$max_bytes -timeout=20 -malloc_limit_mb=2100 -close_fd_mask=2 \
        -artifact_prefix="$top/tests/fuzz/finds/$target-"
done
