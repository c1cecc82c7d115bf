#!/usr/bin/env bats
# Lines of many chunks give the same bytes on any number of threads.
load helpers

setup_file() {
    python3 "$BATS_TEST_DIRNAME/mkspace.py" >"$BATS_FILE_TMPDIR/big.xplane.pb" <<'END'
plane /host:CPU
line 1 main
repeat 100 100000 train 0 90000 _r=1 step_num={i}
repeat 100000 100 cuLaunchKernel 1 20 correlation_id={i}
line 2 unsorted
repeat 150000 60 inner:Add 10 20
repeat 150000 60 outer:While 0 50
plane /device:GPU:0
line 1 Stream
repeat 100000 100 k 30 40 correlation_id={i} kernel_details=regs:1 tf_op=a/b:Mul
repeat 2000 100 kernel{i} 75 7 kernel_details=regs:2
END
}

@test "every program gives the same bytes on 1, 2 and 7 threads, from a file and a pipe" {
    big=$BATS_FILE_TMPDIR/big.xplane.pb
    for command in 'xspace-cat' 'xspace-cat -O tsv' 'xspace-cat -O trace' 'xspace-cat --list' 'xspace-cat --check' \
        'xspace-cat --event k' 'xkernels -c +p50_ns' 'xkernels --on host' xopprof xstep 'xstep --select 3-9'; do
        $command -j1 "$big" >one
        $command -j2 "$big" | cmp one -
        xspace-cat "$big" | $command -j7 | cmp one -
    done
}

@test "many long lines are cut into the same chunks every time" {
    {
        printf 'plane /host:CPU\nline 1 main\nrepeat 20 10000 train 0 9000 step_num={i}\n'
        printf 'repeat 10000 20 cuLaunchKernel 1 5 correlation_id={i}\nplane /device:GPU:0\n'
        for stream in {1..16}; do
            printf 'line %d s\nrepeat %d 20 k 9 5 correlation_id={i} kernel_details=regs:1\n' \
                "$stream" $((10000 - stream * 211))
        done
    } | mkspace c.xplane.pb
    xstep -j1 c.xplane.pb --select 3-15 >one
    for threads in 2 3 2 4 2 7 2 2; do
        xstep -j$threads c.xplane.pb --select 3-15 | cmp one -
    done
}

@test "self time is exact when an unsorted line does not fit in memory" {
    prints "zstd -1 <'$BATS_FILE_TMPDIR/big.xplane.pb' | xkernels -j4 --on host -c self_ns,name --no-header" \
        <<<$'4500000|outer\n3000000|inner'
}

@test "self time is exact wherever a long line turns out to be in disorder" {
    for count in 65100 70000 140000; do
        mkspace c.xplane.pb <<END
plane /host:CPU
line 1 main
repeat $count 100 outer:While 10 50
repeat 3 100 note 0 1
event all:Call 0 $((count * 100 + 100))
repeat $count 100 inner:Add 20 20
line 2 ordered
repeat $count 100 outer:While 10 50
END
        for command in 'xkernels c.xplane.pb' 'xspace-cat c.xplane.pb | xkernels'; do
            prints "$command -c self_ns,name --no-header" <<END
$((count * 80))|outer
$((count * 50 + 100))|all
$((count * 20))|inner
END
        done
    done
}

@test "a long line that is in order needs no temporary file" {
    mkspace c.xplane.pb <<<$'plane /host:CPU\nline 1 main\nrepeat 140000 100 op:Add 10 50'
    prints 'TMPDIR=missing xkernels c.xplane.pb -c self_ns --no-header' <<<7000000
}

# host NAME NUMBER [LINE...]: a small capture with kernels, copies, and a step that has no work.
host() {
    {
        printf '%s\n' "host $1" "${@:3}"
        cat <<END
plane /host:CPU
line 1 main
repeat 4 1000 train 0 900 step_num={i}
repeat 30 100 cuLaunchKernel 1 5 correlation_id={i}
plane /device:GPU:0
line 1 Stream
repeat 20 100 k$(($2 % 3)) 10 $((20 + $2)) correlation_id={i} 'kernel_details=regs:1 grid:$(($2 % 2)),1,1'
repeat 30 100 MemcpyH2D 50 $2 correlation_id={i} memcpy_details=size:$2
END
    } | mkspace "$2.xplane.pb"
}

@test "small files that are read side by side give the rows and remarks of one thread" {
    for number in {10..33}; do
        host "name$((number % 20))" "$number" "warning w$((number % 2))"
    done
    cp "$FIXTURES"/example/*.xplane.pb* .
    zstd -q --rm 12.xplane.pb
    cat 20.xplane.pb 21.xplane.pb >20-21.xplane.pb
    xspace-cat -q --host name3 22.xplane.pb 23.xplane.pb -o 22.stream.pb
    for command in 'xkernels -c +p50_ns,host' 'xkernels --by host' 'xkernels -O pb' 'xkernels --on copies' \
        'xkernels --on host' xopprof 'xopprof -O pb' xstep 'xstep --gaps' 'xstep --by device' 'xstep -O pb'; do
        $command -j1 ./*.pb* ./*.pb* >one 2>&1
        $command -j5 ./*.pb* ./*.pb* >five 2>&1
        cmp one five
    done
}

@test "xhlo lists the modules of small files side by side as one thread does" {
    for file in "$FIXTURES"/jax/*.xplane.pb.zst; do
        zstd -qdc "$file" >"$(basename "$file" .zst)"
    done
    mkspace bare.xplane.pb <<<$'plane /host:CPU\nline 1 main\nevent f 0 5 hlo_op=f hlo_module=lost program_id=99'
    for command in xhlo 'xhlo --module mlp' 'xhlo --module mlp --instructions' 'xhlo -O pb'; do
        $command -j1 ./*.pb ./*.pb >one 2>&1
        $command -j3 ./*.pb ./*.pb 2>&1 | cmp one -
    done
    prints 'xhlo -qj3 ./*.pb ./*.pb --module mlp -c runs --no-header' <<<6
    exits 0 'xhlo -j3 ./*.pb ./*.pb' 'saved no HLO module: lost\(99\)$'
}

@test "a damaged module gets the runs of every host, whatever each calls it" {
    printf '\x0a\x05\x1a\x7f\x01\x01\x01' >damaged
    for name in a b c d; do
        mkspace $name.xplane.pb <<END
plane /host:metadata
module $name(1) damaged program_id=1
plane /host:CPU
line 1 main
event f 0 5 hlo_op=f hlo_module=$name program_id=1
END
    done
    for threads in 1 2; do
        prints "xhlo -qj$threads ./*.pb -c runs,time_ns --no-header" <<<'4|20'
    done
}

@test "each of many names keeps its own events when metadata is read on many threads" {
    mkspace c.xplane.pb <<END
plane /device:GPU:0
line 1 Stream
repeat 30000 10 k{i} 0 7 kernel_details=regs:1 tf_op=op{i}:Mul
END
    xkernels -j3 c.xplane.pb -c name,op_name,total_ns --no-header | sort >got
    seq 0 29999 | sed 's/.*/k&\top&\t7/' | sort | cmp got -
}

@test "among files that are read side by side, saved rows count and the first damaged one is named" {
    for number in {10..19}; do
        host "name$number" "$number"
    done
    xkernels 13.xplane.pb -o 13.tsv
    same 'xkernels -j1 1?.xplane.pb 13.tsv 1?.xplane.pb' 'xkernels -j3 1?.xplane.pb 13.tsv 1?.xplane.pb'
    truncate -s 500 15.xplane.pb 17.xplane.pb
    exits 1 'xkernels -j3 1?.xplane.pb' '^xkernels: 15.xplane.pb: byte .*truncated'
    exits 1 'xstep -qj3 1?.xplane.pb' '^xstep: 15.xplane.pb: byte .*truncated'
}
