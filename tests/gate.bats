#!/usr/bin/env bats
# --fail-above: lost data, sides that are not alike, noise, and other metrics than time.
load helpers

REPORTS=(xkernels xopprof xstep 'xstep --summary')

# job FILE KERNEL_NS [RECORDED_STEPS...]: ten marked steps launch a kernel on each GPU, which has a
# number of recorded steps. Standard input goes on the host's thread.
job() {
    local counts=("${@:3}")
    [ $# -gt 2 ] || counts=(10)
    {
        printf 'plane /host:CPU\nline 1 python\n%s\n' "${MARKERS-repeat 10 10000 train 0 9000 step_num={i\}}"
        for gpu in "${!counts[@]}"; do
            echo "repeat 10 10000 gemm 1$gpu 1 correlation_id=1{i}$gpu device_id=$gpu"
        done
        for gpu in "${!counts[@]}"; do
            printf 'plane /device:GPU:%s\nline 1 stream\n' "$gpu"
            echo "repeat ${counts[gpu]} 10000 gemm 500 $2 correlation_id=1{i}$gpu kernel_details=regs:8 hlo_op=dot program_id=1"
        done
        echo "${MORE-}"
    } | mkspace "$1"
}

# judges STATUS BASELINE INPUT PATTERN: so says each program, for each form of either side.
judges() {
    for report in "${REPORTS[@]}"; do
        program=${report% *}
        for format in tsv csv pb; do
            $report -q -O $format -o saved "$2"
            exits "$1" "$program --fail-above 5 --baseline saved $3" "$4"
        done
        exits "$1" "$program --fail-above 5 --baseline $2 $3" "$4"
        [ "$program" = xopprof ] || exits "$1" "$report -q $3 | $program --fail-above 5 --baseline $2" "$4"
    done
}

@test "a sound capture passes against itself, and a slower one fails" {
    job old.xplane.pb 1000 10 10
    judges 0 old.xplane.pb old.xplane.pb
    exits 0 'xspace-cat --check old.xplane.pb'
    job new.xplane.pb 9900 10 10
    judges 3 old.xplane.pb new.xplane.pb 'above 5%'
}

@test "a trace that stops early is refused on either side, and is no idle time" {
    job old.xplane.pb 1000 10 10
    for counts in '4 4' '10 7'; do
        # shellcheck disable=SC2086 # a word for each GPU
        job new.xplane.pb 1000 $counts
        judges 4 old.xplane.pb new.xplane.pb 'stops early in the input'
        judges 4 new.xplane.pb old.xplane.pb 'stops early in the baseline'
        exits 3 'xspace-cat --check new.xplane.pb'
        for command in xkernels xopprof xstep 'xstep -q --select 0-1 | xkernels'; do
            exits 0 "<new.xplane.pb $command" 'the input is incomplete'
        done
    done
    prints 'xstep -q --by device --no-header -c steps,idle_ns new.xplane.pb | uniq' <<<'6|54000'
    exits 0 'xspace-cat --to 60us new.xplane.pb | xkernels --fail-above 5 --baseline old.xplane.pb'
}

@test "a last launch that the profiler's stop overtook is no loss" {
    job old.xplane.pb 1000
    job new.xplane.pb 1000 9
    judges 0 old.xplane.pb new.xplane.pb
}

@test "dropped TPU buffers are neither idle nor part of a step" {
    mkspace c.xplane.pb <<'END'
plane /device:TPU:0
line 1 'XLA Modules'
repeat 3 100 jit_f(1) 0 100
repeat 3 100 jit_f(1) 9300 100
line 2 'XLA Ops'
repeat 3 100 fusion 0 100
repeat 3 100 fusion 9300 100
line 3 'XLA TraceMe'
event 'Trace Buffers Dropped' 300 9000
END
    prints 'xopprof --depth 0 --no-header -c time_ns,lost c.xplane.pb' <<<'600|dropped_events'
    prints 'xstep --summary --no-header -c max_ns,steps,part c.xplane.pb | grep period' <<<'100|4|period'
    exits 4 'xstep --gaps c.xplane.pb'
    judges 4 c.xplane.pb c.xplane.pb 'dropped events'
}

@test "the profiler's word of a loss survives text" {
    job old.xplane.pb 1000
    MORE="warning '5 events were dropped'" job new.xplane.pb 1000
    judges 4 old.xplane.pb new.xplane.pb 'dropped events in the input'
    judges 4 new.xplane.pb old.xplane.pb 'dropped events in the baseline'
}

@test "fewer hosts or devices, host ops and mere runs are not like the baseline" {
    mkdir both
    job both/a.xplane.pb 1000
    job both/b.xplane.pb 1000
    job two.xplane.pb 1000 10 10
    MARKERS='' job unmarked.xplane.pb 1000
    mkspace cpu.xplane.pb <<<$'plane /host:CPU\nline 1 t\nrepeat 10 100 train 0 90 step_num={i}\nrepeat 10 100 a:Add 1 5'
    judges 4 both both/a.xplane.pb 'fewer hosts'
    judges 4 two.xplane.pb both/a.xplane.pb 'fewer devices'
    judges 4 both/a.xplane.pb cpu.xplane.pb 'only that of a host'
    for report in "${REPORTS[@]}"; do
        $report -o saved.tsv both/a.xplane.pb
        exits 4 "${report% *} --fail-above 5 --baseline saved.tsv unmarked.xplane.pb" 'record both with step markers'
    done
}

@test "rows without their coverage pass, unless they hint at a difference" {
    mkdir both
    job both/a.xplane.pb 1000
    job both/b.xplane.pb 1000
    job two.xplane.pb 1000 10 10
    job slow.xplane.pb 2000
    old_rows() { xkernels "$1" | cut -f1-24 >old.tsv; }
    old_rows both/b.xplane.pb
    exits 0 'xkernels --fail-above 5 --baseline old.tsv both/a.xplane.pb'
    exits 3 'xkernels --fail-above 5 --baseline old.tsv slow.xplane.pb'
    for baseline in both two.xplane.pb; do
        old_rows $baseline
        exits 4 'xkernels --fail-above 5 --baseline old.tsv both/a.xplane.pb' 'save them again'
    done
}

@test "impossible times are findings, and stop the gate" {
    job old.xplane.pb 1000
    MORE=$'line 2 other\nevent long 0 5000\nrepeat 100 10 short 10 10' job long.xplane.pb 1000
    MORE=$'line 2 other\nevent long 0 5000\nrepeat 99 10 short 10 10' job sound.xplane.pb 1000
    session="plane 'Task Environment' profile_start_time=1000 profile_stop_time=200000"
    MORE=$'event late 900000000 10\n'$session job late.xplane.pb 1000
    for name in long late; do
        exits 3 "xspace-cat --check -c check $name.xplane.pb >found"
        grep -qx impossible_time found
        exits 4 "xkernels --fail-above 5 --baseline old.xplane.pb $name.xplane.pb" impossible
    done
    exits 0 'xspace-cat --check sound.xplane.pb'
}

@test "several baselines give a median, and a change within their range is noise" {
    baselines=
    for time in 1000 1200 950 1020 980; do
        job $time.xplane.pb $time
        baselines+=" --baseline $time.xplane.pb"
    done
    job 1150.xplane.pb 1150
    job 1400.xplane.pb 1400
    prints "xkernels $baselines -c before_ns,before_min_ns,before_max_ns,before_runs,after_runs,status --no-header 1150.xplane.pb" \
        <<<'1000|950|1200|50|10|noise'
    for program in xkernels 'xopprof --no-idle'; do
        exits 0 "$program $baselines --fail-above 5 1150.xplane.pb"
        exits 3 "$program $baselines --fail-above 5 1400.xplane.pb" '50 and 10 steps; the 5 baselines range from 950 ns to 1.20 us'
        exits 0 "$program $baselines --fail-above 50 1400.xplane.pb"
    done
    prints "xstep $baselines -c status,name 1150.xplane.pb | grep device_compute" <<<'noise|device_compute'
    exits 2 "xkernels $baselines -o 950.xplane.pb 1150.xplane.pb"
}

@test "--metric compares flops or bytes, which no slow machine changes" {
    planted=$FIXTURES/steps/planted
    for program in xkernels xopprof; do
        $program -o saved.tsv "$planted/none.xplane.pb.zst"
        for metric in flops bytes; do
            for baseline in saved.tsv "$planted/none.xplane.pb.zst"; do
                gate="$program --metric $metric --fail-above 0 --baseline $baseline -c change_$metric"
                exits 0 "$gate $planted/loader.xplane.pb.zst"
                exits 3 "$gate $planted/namesakes.xplane.pb.zst"
            done
        done
        job a.xplane.pb 1000
        exits 4 "$program --metric flops --baseline a.xplane.pb a.xplane.pb" 'does not tell its flops'
        exits 2 "$program --metric flops a.xplane.pb" 'needs --baseline'
    done
}

@test "xhlo --memory --baseline compares peaks, with a capture or saved rows" {
    small=$FIXTURES/jax/mlp.xplane.pb.zst large=$FIXTURES/jax/transformer.xplane.pb.zst
    memory='xhlo --memory'
    peak() { $memory --topk 1 --no-header -c peak_bytes "$1"; }
    $memory -o saved.tsv "$small"
    $memory -o saved.pb "$small"
    $memory --topk 2 -o cut.tsv "$small"
    for baseline in "$small" saved.tsv saved.pb cut.tsv; do
        exits 0 "$memory --fail-above 0 --baseline $baseline $small"
        exits 3 "$memory --fail-above 0 --baseline $baseline $large" 'the total went from'
    done
    prints "$memory --baseline saved.tsv --no-header -c change_bytes $large | awk '{ sum += \$1 } END { print sum }'" \
        <<<$(($(peak "$large") - $(peak "$small")))
    exits 2 "xhlo --baseline $small $small" 'needs --memory'
}

@test "launches without kernels in the middle of a trace are a loss" {
    job old.xplane.pb 1000 10 10
    MORE=$'repeat 5 10000 gemm 50500 1000 correlation_id=1{i}1' job new.xplane.pb 1000 10 0
    judges 4 old.xplane.pb new.xplane.pb 'dropped events'
    exits 3 'xspace-cat --check new.xplane.pb >found'
    grep -q 'at least 4 of 20 launches have no kernel' found
}

@test "a selection hides neither a loss nor itself" {
    job old.xplane.pb 1000
    job stops.xplane.pb 1000 1
    for selection in '--line .' '--plane GPU' '--min-duration 1ns'; do
        exits 4 "xspace-cat $selection stops.xplane.pb | xkernels --fail-above 5 --baseline <(xspace-cat $selection old.xplane.pb)" 'stops early'
    done
    exits 4 "xspace-cat --event 'gemm|train' old.xplane.pb | xkernels | xkernels --fail-above 5 --baseline old.xplane.pb" 'were selected'
}

@test "a host without markers is not like one with them" {
    job a.xplane.pb 1000
    MARKERS='' job unmarked.xplane.pb 1000
    xstep -o old.tsv a.xplane.pb a.xplane.pb
    exits 4 'xstep --fail-above 5 --baseline old.tsv a.xplane.pb unmarked.xplane.pb' 'record both with step markers'
}
