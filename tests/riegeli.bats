#!/usr/bin/env bats
# Riegeli files, which a build reads only if configure has found their libraries.
load helpers

has_riegeli() {
    grep -q '^#define HAVE_RIEGELI' "$BUILD/config.h"
}

needs_riegeli() {
    has_riegeli || skip "built without Riegeli"
}

@test "a build reads a Riegeli file, or says in one line what it lacks" {
    command="xkernels '$FIXTURES/riegeli/plain.xplane.riegeli'"
    if has_riegeli; then
        exits 0 "$command"
    else
        exits 1 "$command" 'cannot read Riegeli files; install Brotli, Snappy and HighwayHash'
    fi
}

@test "Riegeli files of its own writer, whose pieces are one capture" {
    needs_riegeli
    for compression in brotli zstd snappy plain; do
        file=$FIXTURES/riegeli/$compression.xplane.riegeli
        prints "xkernels -c self_ns,count,name --no-header '$file'" <<<$'22800|5700|tick\n970|1|outer\n20|1|second\n10|1|first'
        prints "cat '$file' | xspace-cat | xopprof -c time_ns,kind | grep idle" <<<'38194|idle'
    done
    prints "xspace-cat --list -c events,line --no-header '$file'" <<<$'3|main\n5700|busy'
    xspace-cat -o joined.xplane.pb "$file"
    same "xspace-cat -O tsv '$file' | sort" 'xspace-cat -O tsv joined.xplane.pb | sort'
    [ "$(grep -ao /host:CPU joined.xplane.pb | wc -l)" -eq 1 ]
    exits 1 "xkernels '$FIXTURES/riegeli/transposed.xplane.riegeli'" 'transposed'
}

@test "a changed byte in a Riegeli file" {
    needs_riegeli
    for offset in 70 500 65540; do
        cp "$FIXTURES/riegeli/plain.xplane.riegeli" bad.riegeli
        chmod u+w bad.riegeli
        printf X | dd of=bad.riegeli bs=1 seek=$offset conv=notrunc status=none
        exits 1 'xkernels bad.riegeli' 'wrong hash'
    done
}

@test "a Riegeli file, cut at every byte of its start" {
    needs_riegeli
    head -c 300 "$FIXTURES/riegeli/zstd.xplane.riegeli" >start.riegeli
    prints "python3 '$TESTS/cut_everywhere.py' start.riegeli xkernels" </dev/null
}

@test "a Riegeli file, as each allocation fails" {
    needs_riegeli
    for compression in brotli zstd snappy; do
        prints "python3 '$TESTS/fail_allocations.py' '$BUILD/tests/failing_malloc.so' xspace-cat -j1 \
            --list -o out/lines.tsv '$FIXTURES/riegeli/$compression.xplane.riegeli'" </dev/null
    done
}
