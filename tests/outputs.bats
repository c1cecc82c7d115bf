#!/usr/bin/env bats
# What all programs share in writing.
load helpers

hostile() {
    mkspace a.xplane.pb <<'END'
plane /device:GPU:0
line 1 s
event '=cmd|calc,"x"' 0 9 kernel_details=regs:1
event 'tab\x09line\x0aslash\ \x5cx41' 0 8 kernel_details=regs:1
event '\x1b[2J\xc2\x9b\xff\x00é' 0 7 kernel_details=regs:1
event "'-1" 0 6 kernel_details=regs:1
event '"quoted"' 0 5 kernel_details=regs:1
event ' padded ' 0 4 kernel_details=regs:1
END
}

long() {
    mkspace long.xplane.pb <<<$'plane /device:GPU:0\nline 1 s\nrepeat 30000 10 kernel{i} 0 5 kernel_details=regs:1'
}

# in_terminal WIDTH 'COMMAND' prints what a terminal of that width would get.
in_terminal() {
    python3 -c 'import pty, sys; pty.spawn(["bash", "-c", sys.argv[1]])' "stty cols $1; $2" </dev/null | tr -d '\r'
}

@test "names stay text in TSV, CSV and JSON, and read back unchanged" {
    hostile
    xkernels -c name --no-header a.xplane.pb | diff - <(
        cat <<'END'
=cmd|calc,"x"
tab\tline\nslash\\ \\x41
\x1b[2J\xc2\x9b\xff\x00é
'-1
\x22quoted"
 padded 
END
    )
    xkernels -O csv -c name a.xplane.pb | sed -n '2p;6p' | diff - <(printf '%s\n' "\"'=cmd|calc,\"\"x\"\"\"" "''-1")
    for format in tsv csv pb; do
        same 'xkernels a.xplane.pb' "xkernels -O $format a.xplane.pb | xkernels"
    done
    xkernels -O jsonl a.xplane.pb | python3 -c '
import json, sys
rows = [json.loads(line) for line in sys.stdin]
assert rows[1]["name"] == "tab\tline\nslash\\ \\x41" and rows[0]["self_ns"] == 9 and rows[0]["flops"] is None'
}

@test "no output or message has a control character from a capture" {
    hostile
    mkspace b.xplane.pb <<<$'host "\\x1b]0;x"\nerror "\\x1b[31m"\nplane "\\x1b"\nline 1 "\\x1b"\nevent e 0 1 "\\x1b=\\x1b"'
    for command in 'xspace-cat -O '{tsv,csv,jsonl,table,trace} 'xspace-cat --check -O table' \
        'xopprof -O '{table,folded,svg}; do
        $command a.xplane.pb b.xplane.pb >out 2>&1 || [ $? -eq 3 ]
        run ! grep -aP '[\x00-\x08\x0b-\x1f\x7f\x{80}-\x{9f}]' out
        iconv -f UTF-8 out >/dev/null
    done
}

@test "a terminal gets a view that fits, and never binary" {
    capture=$FIXTURES/jax/transformer.xplane.pb.zst
    for width in 80 200; do
        for program in xspace-cat 'xspace-cat --list' xkernels xopprof; do
            in_terminal $width "NO_COLOR=1 $program '$capture'" >view
            [ "$(wc -L <view)" -le $width ]
            grep -Eq '[0-9] (us|ms) ' view
        done
    done
    in_terminal 80 "xkernels -O pb '$capture'" | grep 'not sent to a terminal'
    in_terminal 80 "xkernels </dev/tty" | grep 'name a capture'
}

@test "the terminal view, exactly" {
    sample gpu
    prints 'COLUMNS=80 xkernels -O table gpu.xplane.pb' <<'END'
   SELF  SHARE              COUNT     MEAN  NAME               OP
6.00 us  82.2%  ████████▎       2  3.00 us  ampere_h16816gemm  net/dense/MatMul
1.20 us  16.4%  █▋              2   600 ns  relu               net/dense/Relu
 100 ns   1.4%  ▏               1   100 ns  mystery
3 rows; in all 7.30 us, or 3.65 us in each of 2 steps
END
}

@test "the extension picks the format, and a misleading one is refused" {
    sample gpu
    for format in tsv csv jsonl pb; do
        xkernels -o "rows.$format" gpu.xplane.pb
        same "xkernels -O $format gpu.xplane.pb" "cat rows.$format"
    done
    exits 2 'xkernels -o rows.svg gpu.xplane.pb' 'writes no .svg'
    exits 2 'xkernels -O tsv -o gpu.xplane.pb gpu.xplane.pb' 'name of a capture'
    exits 2 'xkernels --tee ./new.tsv -o new.tsv gpu.xplane.pb' 'a file of its own'
    exits 2 'xkernels --tee rows.tsv gpu.xplane.pb >rows.tsv' 'a file of its own'
    exits 2 'xkernels --tee /dev/stdout gpu.xplane.pb | cat' 'a file of its own'
    exits 2 'xkernels -O tsv -o rows.xplane.pb.gz gpu.xplane.pb' 'name of a capture'
}

@test ".gz compresses any output, and pprof is gzip exactly once" {
    long
    xkernels -o rows.csv.gz long.xplane.pb
    same 'xkernels -O csv long.xplane.pb' 'gzip -dc rows.csv.gz'
    xspace-cat -o copy.xplane.pb.gz long.xplane.pb
    same 'xspace-cat -O xspace long.xplane.pb' 'gzip -dc copy.xplane.pb.gz'
    xopprof -O pprof long.xplane.pb | gzip -d >message
    protoc --decode_raw <message | grep -x '6: "kernel29999"'
    xopprof -O pprof -o profile.pb.gz long.xplane.pb
    xopprof -o profile.pprof.zst long.xplane.pb
    same 'cat message' 'gzip -dc profile.pb.gz'
    same 'cat message' 'zstd -dc profile.pprof.zst | gzip -d'
}

@test "an output that is also an input or a baseline is refused, under any name" {
    mkdir logs
    sample gpu
    cp gpu.xplane.pb logs
    xhlo --extract logs "$FIXTURES/jax/mlp.xplane.pb.zst" >/dev/null
    xkernels -o rows.tsv gpu.xplane.pb
    ln -s rows.tsv soft.tsv
    ln rows.tsv hard.tsv
    cksum ./*.* logs/* >"$TMPDIR/before"
    for command in 'xspace-cat --event nothing -o gpu.xplane.pb ./gpu.xplane.pb' \
        'xspace-cat -o logs/gpu.xplane.pb logs' 'xhlo -o logs/*.hlo_proto.pb logs' \
        'xspace-cat gpu.xplane.pb >>gpu.xplane.pb' 'xkernels -o rows.tsv <rows.tsv' \
        'xkernels -o '{soft,hard}'.tsv rows.tsv' 'xkernels --tee rows.tsv soft.tsv' \
        'xkernels --tee new.tsv -o rows.tsv rows.tsv' \
        {xkernels,xopprof,xstep}' --baseline rows.tsv -o rows.tsv gpu.xplane.pb'; do
        exits 2 "$command" 'both read and written'
    done
    same "cat '$TMPDIR/before'" 'cksum ./*.* logs/*'
}

@test "a closed standard stream does not lend its number to a file" {
    { cat "$FIXTURES/gpu.txt" && echo 'warning careful'; } | mkspace a.xplane.pb
    for closed in '2>&-' '>&- 2>&-' '<&- >&- 2>&-'; do
        exits 0 "xkernels -o rows.tsv a.xplane.pb $closed"
        same 'xkernels -q a.xplane.pb' 'cat rows.tsv'
    done
    exits 1 'xkernels -q a.xplane.pb >&-' 'cannot write standard output'
    exits 1 'xkernels -o rows.tsv <&-' 'standard input: cannot read'
}

@test "an open descriptor is written in place, between the other lines of its log" {
    sample gpu
    ln -s /dev/stderr link
    for name in /dev/stderr /dev/fd/2 /proc/self/fd/2 /dev/../dev/stdout link; do
        prints "{ echo before; xkernels -c name --topk 1 -o $name gpu.xplane.pb; echo after; } >log 2>&1; cat log" \
            <<<$'before\nname\nampere_h16816gemm\nafter'
    done
}

@test "a failure leaves the old output and no temporary file" {
    long
    mkdir out
    echo old >out/rows.tsv
    head -c 1000 long.xplane.pb >cut.xplane.pb
    exits 1 'xkernels -o out/rows.tsv cut.xplane.pb'
    exits 1 'ulimit -f 8; xkernels -o out/rows.tsv long.xplane.pb' 'cannot write out/rows.tsv'
    exits 1 'xkernels long.xplane.pb >/dev/full' 'No space left'
    exits 1 'xkernels -o missing/rows.tsv long.xplane.pb' 'cannot write'
    exits 1 '{ cat long.xplane.pb || :; } | TMPDIR=missing xkernels' 'temporary file'
    mkfifo slow
    for signal in TERM KILL; do
        xkernels -o out/rows.tsv slow 3>&- &
        exec 5>slow # returns once it is reading
        kill -$signal $!
        wait $! || true
        exec 5>&-
    done
    prints 'ls -A out; cat out/rows.tsv' <<<$'rows.tsv\nold'
}

@test "an output keeps its link and its mode" {
    sample gpu
    touch real.tsv
    chmod 600 real.tsv
    ln -s real.tsv link.tsv
    xkernels -o link.tsv gpu.xplane.pb
    [ -L link.tsv ]
    [ -s real.tsv ]
    [ "$(stat -c %a real.tsv)" = 600 ]
    mkdir sub
    ln -s new.tsv sub/dangling.tsv
    ln -s sub/dangling.tsv chain.tsv
    xkernels -o chain.tsv gpu.xplane.pb
    [ -L chain.tsv ]
    [ -L sub/dangling.tsv ]
    cmp real.tsv sub/new.tsv
    ln -s loop.tsv loop.tsv
    exits 1 'xkernels -o loop.tsv gpu.xplane.pb' 'symbolic links'
}

@test "a closed pipe is silent, and cuts no --tee file short" {
    long
    prints '{ xspace-cat long.xplane.pb | xspace-cat -O tsv | head -1 | cut -f1; } 2>&1' <<<start_ns
    prints '{ xkernels --tee rows.tsv long.xplane.pb | head -c 1 >/dev/null; } 2>&1' </dev/null
    same 'xkernels long.xplane.pb' 'cat rows.tsv'
}

@test "--tee gives many reports in one pass" {
    capture=$FIXTURES/jax/mlp.xplane.pb.zst
    xspace-cat --tee lines.tsv --list "$capture" | xstep --tee steps.tsv | xhlo --tee modules.tsv |
        xkernels --topk 2 --tee kernels.csv | xopprof >ops.tsv
    same "xspace-cat --list '$capture'" 'cat lines.tsv'
    same "xstep '$capture'" 'cat steps.tsv'
    same "xhlo '$capture'" 'cat modules.tsv'
    same "xkernels --topk 2 -O csv '$capture'" 'cat kernels.csv'
    same "xopprof '$capture'" 'cat ops.tsv'
}

@test "--tee passes on rows, and input with nothing to report" {
    sample gpu
    same 'xkernels gpu.xplane.pb | xopprof' 'xkernels gpu.xplane.pb | xkernels --by op --tee ops.tsv | xopprof'
    same 'xkernels -c +p50_ns gpu.xplane.pb' 'xkernels -O pb gpu.xplane.pb | xkernels --tee a.tsv | xspace-cat | xkernels -c +p50_ns'
    exits 4 'xkernels --on host --tee none.tsv gpu.xplane.pb >stream.pb'
    same 'xkernels gpu.xplane.pb' 'xkernels stream.pb'
}

@test "bad usage gets two lines and status 2" {
    for program in xspace-cat xkernels xopprof xstep xhlo; do
        $program --version | grep "^$program (xspace-tools) "
        for options in --bogus -Z '-O bogus' '-O tsv -c bogus' '-O tsv --sort bogus' '--topk 0' '-j x' '--tee'; do
            exits 2 "$program '$FIXTURES/jax/mlp.xplane.pb.zst' $options" "Try '$program --help'"
            [ "$(wc -l <"$BATS_TEST_TMPDIR/err")" -eq 2 ]
        done
    done
}
