#!/usr/bin/env bats
# A fast path and its fallback give the same output, so these tests count calls; see probe.c.
load helpers

setup_file() {
    mkspace "$BATS_FILE_TMPDIR/long.xplane.pb" <<'END'
plane /host:CPU
line 1 main
repeat 100 120000 train 0 110000 _r=1 step_num={i}
repeat 120000 100 cuLaunchKernel 1 20 correlation_id={i}
plane /device:GPU:0
line 1 Stream
repeat 120000 100 k 30 40 correlation_id={i} kernel_details=regs:1 tf_op=a/b:Mul
END
    zstd -qdc "$FIXTURES/jax/transformer.xplane.pb.zst" >"$BATS_FILE_TMPDIR/small.xplane.pb"
}

# probe 'PIPELINE' runs the pipeline, in which only the last program is the probed copy.
probe() {
    local last=${1##*| }
    ln -sf "$BATS_FILE_TMPDIR"/*.xplane.pb .
    PROBE_LOG=calls bash -o pipefail -c "${1%"$last"}'$BUILD'/tests/probed/$last | cat >output"
    echo "$1:" && sort calls | uniq -c
}

# calls PATTERN counts the calls of the last probe.
calls() {
    awk -v pattern="$1" '$0 ~ pattern { count++ } END { print count + 0 }' calls
}

@test "small files are read side by side, and none is read again in its turn" {
    for command in xkernels xopprof xstep xhlo; do
        probe "$command -qj2 $(printf 'small.xplane.pb %.0s' {1..6})"
        [ "$(calls 'parallel file_read')" -eq 6 ]
        [ "$(calls 'serial file_read')" -eq 0 ]
        [ "$(calls pthread_create)" -gt 0 ]
    done
}

@test "a file that no worker can take leaves the other files side by side" {
    zstd -q "$BATS_FILE_TMPDIR/small.xplane.pb" -o small.zst
    probe "xkernels -qj2 small.zst $(printf 'small.xplane.pb %.0s' {1..8})"
    [ "$(calls 'serial file_read')" -eq 1 ]
}

@test "the guessed event boundaries of long lines are right, so no segment is scanned serially" {
    probe 'xkernels -qj2 long.xplane.pb'
    [ "$(calls 'parallel hop_events')" -gt 40 ]
    [ "$(calls 'serial hop_events')" -eq 0 ]
}

@test "the chunks of a capture and of a stream are decoded on many threads, in one pass" {
    xspace-cat "$BATS_FILE_TMPDIR/long.xplane.pb" -o stream.pb
    for command in 'xspace-cat -O tsv' xkernels xopprof xstep; do
        probe "$command -qj2 stream.pb"
        [ "$(calls 'parallel extent_load')" -gt 30 ]
        [ "$(calls pthread_create)" -gt 0 ]
        [ "$(calls file_read)" -eq 1 ]
    done
}

@test "xstep reads the recorded captures in one pass" {
    for file in "$FIXTURES"/steps/*.xplane.pb; do
        probe "xstep -q '$file'"
        [ "$(calls file_read)" -eq 1 ]
    done
}

@test "events and stats in their usual form never reach the general decoders" {
    for command in 'xspace-cat -O tsv' 'xspace-cat --check' xkernels xopprof xstep; do
        probe "$command -qj2 long.xplane.pb"
        [ "$(calls 'xevent_decode_any|xstat_value_any')" -eq 0 ]
        # The stats of each name's metadata are found in the general way.
        [ "$(calls find_message)" -lt 20 ]
    done
}

@test "a module that many hosts share is decoded once" {
    for command in xkernels xopprof; do
        probe "$command -qj1 small.xplane.pb small.xplane.pb small.xplane.pb"
        [ "$(calls hlo_decode)" -eq 1 ]
    done
}

@test "xhlo --text prints no batch of lines again in its turn" {
    probe 'xhlo -qj2 --text --module transformer small.xplane.pb'
    [ "$(calls 'parallel hlo_unpack')" -gt 500 ]
    [ "$(calls 'serial hlo_unpack')" -eq 0 ]
}

@test "events enter a pipe, and unwanted events leave a pipe, without being copied" {
    probe 'xspace-cat long.xplane.pb'
    [ "$(calls splice)" -gt 30 ]
    probe 'xspace-cat long.xplane.pb | xspace-cat --plane GPU --to 1000s -o gpu.pb'
    [ "$(calls splice)" -gt 10 ]
}
