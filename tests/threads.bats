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
