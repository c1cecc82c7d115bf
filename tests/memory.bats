#!/usr/bin/env bats
# Whichever allocation fails, a program gives the right output, or one error and no output.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    mkspace gpu.xplane.pb <"$FIXTURES/gpu.txt"
    mkspace tpu.xplane.pb <"$FIXTURES/tpu.txt"
    zstd -qdc "$FIXTURES/jax/mlp.xplane.pb.zst" >mlp.xplane.pb
    zstd -qdc "$FIXTURES/jax/opcodes.hlo_proto.pb.zst" >opcodes.hlo_proto.pb
    xspace-cat gpu.xplane.pb -o events.pb.zst
    gzip -k tpu.xplane.pb
    xkernels mlp.xplane.pb -o kernels.pb
    xkernels gpu.xplane.pb -o kernels.tsv
    xkernels gpu.xplane.pb -o kernels.csv
    xopprof tpu.xplane.pb -o ops.tsv
    xstep gpu.xplane.pb -o steps.tsv
    xhlo mlp.xplane.pb -o modules.pb
}

# survives PROGRAM ARGUMENTS...: each further word holds the arguments of one command.
survives() {
    local arguments result=0
    export LC_ALL=C # Tables are drawn in ASCII when a locale cannot be loaded.
    cp "$BATS_FILE_TMPDIR"/*.* .
    for arguments in "${@:2}"; do
        echo "$1 $arguments"
        prints "python3 '$TESTS/fail_allocations.py' '$BUILD/tests/failing_malloc.so' \
            $1 -qj1 -o out/result $arguments" </dev/null || result=1
    done
    return $result
}

@test "xspace-cat, as each allocation fails" {
    survives xspace-cat 'gpu.xplane.pb -o out/events.pb.zst' '-O tsv events.pb.zst' \
        '-O xspace --from 1ns tpu.xplane.pb.gz' '--check gpu.xplane.pb' '--list -O table tpu.xplane.pb'
    # The C library's regcomp() leaks when it runs out of memory. Only the slow unwinder finds its name.
    echo leak:regcomp >known_leaks
    ASAN_OPTIONS=${ASAN_OPTIONS-}:fast_unwind_on_malloc=0 LSAN_OPTIONS=suppressions=known_leaks:print_suppressions=0 \
        survives xspace-cat '-O trace --plane GPU --event gemm gpu.xplane.pb'
}

@test "xkernels, as each allocation fails" {
    survives xkernels '-O pb mlp.xplane.pb' '-c +p50_ns -O table events.pb.zst' \
        'kernels.tsv kernels.csv' '--baseline kernels.tsv gpu.xplane.pb'
}

@test "files that are read side by side, as each allocation fails" {
    [ -z "${SANITIZED-}" ] || skip "ASan aborts if its own allocation for a new thread fails"
    for program in xkernels xstep; do
        survives $program '-j2 gpu.xplane.pb gpu.xplane.pb gpu.xplane.pb gpu.xplane.pb'
    done
    survives xhlo '-j2 mlp.xplane.pb mlp.xplane.pb mlp.xplane.pb mlp.xplane.pb'
}

@test "xopprof, as each allocation fails" {
    survives xopprof '-O table kernels.pb' '-O svg --baseline ops.tsv tpu.xplane.pb' \
        '-O pprof --by scope kernels.tsv' '-O op-profile tpu.xplane.pb'
}

@test "xstep, as each allocation fails" {
    survives xstep '-O table gpu.xplane.pb' '--summary mlp.xplane.pb' '--gaps events.pb.zst' \
        '--select 0-9 gpu.xplane.pb' '--summary steps.tsv'
}

@test "xhlo, as each allocation fails" {
    survives xhlo 'mlp.xplane.pb' 'modules.pb' '--text opcodes.hlo_proto.pb' \
        '--module mlp --instructions mlp.xplane.pb' '--module mlp --memory mlp.xplane.pb' \
        '--module mlp --dot mlp.xplane.pb'
}
