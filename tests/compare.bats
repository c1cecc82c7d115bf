#!/usr/bin/env bats
# --baseline and --fail-above.
load helpers

# steps FILE COUNT 'NAME NS STAT...'...: that many steps, each with these kernels.
steps() {
    local file=$1 count=$2 kernel name duration stats start=0
    shift 2
    {
        printf '%s\n' 'plane /host:CPU' 'line 1 t' "repeat $count 1000 train 0 900 _r=1 step_num={i}"
        printf '%s\n' 'plane /device:GPU:0' 'line 1 s'
        for kernel; do
            read -r name duration stats <<<"$kernel"
            echo "repeat $count 1000 $name $start $duration kernel_details=regs:1 $stats"
            start=$((start + duration))
        done
    } | mkspace "$file"
}

pair() {
    steps old.xplane.pb 4 'slower 100' 'faster 50' 'same 30' 'gone 20'
    steps new.xplane.pb 7 'slower 140' 'faster 45' 'same 30' 'new 5'
}

@test "captures of different lengths compare per step, largest change first" {
    pair
    prints 'xkernels --baseline old.xplane.pb new.xplane.pb | cut -f1-7' <<'END'
change_ns|before_ns|after_ns|change_pct|status|per|name
40|100|140|40.00|changed|step|slower
-20|20|0|-100.00|removed|step|gone
-5|50|45|-10.00|changed|step|faster
5|0|5||added|step|new
0|30|30|0.00|same|step|same
END
}

@test "a saved report is as good a baseline as its capture" {
    pair
    for format in tsv csv pb; do
        for program in xkernels 'xkernels --by name' xopprof 'xopprof --by scope'; do
            $program -o "old.$format" old.xplane.pb
            same "$program --baseline old.xplane.pb new.xplane.pb" "$program --baseline old.$format new.xplane.pb"
        done
    done
    exits 2 'xopprof --baseline old.tsv new.xplane.pb' 'another --by'
    exits 2 'xopprof --by source --baseline old.tsv new.xplane.pb' 'another --by'
}

@test "the gate judges the total, sees all rows, and names those to blame" {
    pair
    exits 0 'xkernels --baseline old.xplane.pb --fail-above 10 new.xplane.pb'
    exits 3 'xkernels --baseline old.xplane.pb --fail-above 9.9 --topk 1 -o change.tsv new.xplane.pb' \
        '200 ns to 220 ns per step \(\+10.00%\).*blame: slower \+40.0 ns, new \+5.00 ns$'
    [ "$(wc -l <change.tsv)" -eq 2 ]
    exits 3 'xkernels --baseline old.xplane.pb --fail-above 5 new.xplane.pb | true'
    exits 3 'xopprof --no-idle --baseline old.xplane.pb --fail-above 5 new.xplane.pb' 'blame: slower'
    exits 2 'xkernels --fail-above 5 new.xplane.pb' 'needs --baseline'
}

@test "missing data never passes" {
    pair
    mkspace unmarked.xplane.pb <<<$'plane /device:GPU:0\nline 1 s\nevent k 0 1 kernel_details=regs:1'
    mkspace blind.xplane.pb <<<'plane /device:GPU:0'
    for program in xkernels xopprof; do
        gate="$program --fail-above 1000 --baseline"
        exits 4 "$gate old.xplane.pb unmarked.xplane.pb" 'input has neither steps nor'
        exits 4 "$gate old.xplane.pb blind.xplane.pb" 'input has no time'
        exits 4 "$gate blind.xplane.pb new.xplane.pb" 'baseline has no time'
        exits 1 "$gate missing.tsv new.xplane.pb" '--baseline: missing.tsv'
    done
}

@test "a gate does not pass on an input that is known to lack data" {
    pair
    gate='xkernels --fail-above 50 --baseline old.xplane.pb'
    { cat new.xplane.pb && python3 "$TESTS/mkspace.py" <<<'warning "5 events dropped"'; } >lossy.xplane.pb
    exits 4 "$gate lossy.xplane.pb" 'profiler dropped'
    exits 4 "xkernels -O pb lossy.xplane.pb | $gate" 'profiler dropped'
    exits 4 "xspace-cat --event 'train|same' new.xplane.pb | $gate" 'selected from the input'
    mkspace blind.xplane.pb <<<'plane /device:GPU:0'
    exits 4 "$gate new.xplane.pb blind.xplane.pb" 'no device recorded'
    exits 4 "{ xkernels -O pb new.xplane.pb; xkernels -O pb blind.xplane.pb || :; } | $gate" 'no device recorded'
}

@test "runs of different programs, and copies against kernels, are no basis" {
    for decode in 5 20; do
        mkspace "$decode.xplane.pb" <<END
plane /device:GPU:0
line 1 s
event k 0 100 kernel_details=regs:1 hlo_op=a hlo_module=prefill program_id=1
repeat 10 100 k 100 $decode kernel_details=regs:1 hlo_op=a hlo_module=decode program_id=2
repeat 10 100 MemcpyH2D 150 1 hlo_op=b hlo_module=decode program_id=2
END
    done
    for program in xkernels xopprof; do
        $program -o saved.tsv 5.xplane.pb
        exits 4 "$program --baseline 5.xplane.pb 20.xplane.pb" 'another program'
        exits 4 "$program --baseline saved.tsv 20.xplane.pb" 'another program'
    done
    xkernels --on copies -o copies.tsv 20.xplane.pb
    exits 4 'xkernels --baseline copies.tsv 20.xplane.pb' 'same --on'
    exits 0 'xkernels --on copies --baseline copies.tsv 20.xplane.pb'
    exits 2 'xkernels 20.xplane.pb | xkernels --on copies' 'another --on'
    exits 2 'xkernels -O pb 20.xplane.pb | xkernels --on host' 'another --on'
}

@test "markers that nest are one step" {
    mkspace a.xplane.pb <<<$'plane /host:CPU\nline 1 t\nevent train 0 90 step_num=0\nevent inner 10 5 step_num=0\nevent a:Add 20 5\nevent train 100 90 step_num=1'
    prints 'xkernels -c runs --no-header a.xplane.pb' <<<2
}

@test "a baseline that was cut does not make rows look new" {
    pair
    xkernels --topk 1 old.xplane.pb >old.tsv
    exits 3 'xkernels --baseline old.tsv --fail-above 5 -c before_ns,status,name new.xplane.pb >change.tsv' '\+10.00%'
    prints 'grep same change.tsv' <<<'|unknown|same'
}

@test "rows match after XLA renumbers instructions and programs" {
    old='hlo_module=jit_f program_id=3' new='hlo_module=jit_f program_id=41'
    steps old.xplane.pb 2 "fusion_1 10 hlo_op=fusion.1 flops=7 $old" "fusion_2 20 hlo_op=fusion.2 flops=9 $old" \
        "gemm_128 30 hlo_op=dot.5 $old"
    steps new.xplane.pb 2 "fusion_2 10 hlo_op=fusion.2 flops=7 $new" "fusion_3 25 hlo_op=fusion.3 flops=9 $new" \
        "gemm_128 30 hlo_op=dot.16 $new"
    prints 'xkernels --baseline old.xplane.pb -c change_ns,status,hlo_op,program --no-header new.xplane.pb' <<'END'
5|changed|fusion.3|jit_f(41)
0|same|fusion.2|jit_f(41)
0|same|dot.16|jit_f(41)
END
    prints 'xopprof --baseline old.xplane.pb -c change_ns,kind,name new.xplane.pb | grep -w op' <<<$'5|op|fusion.3\n0|op|dot.16\n0|op|fusion.2'
}

@test "numbers that are not XLA's keep rows apart" {
    steps old.xplane.pb 1 'k 10 tf_op=dense_1/Add:Add'
    steps new.xplane.pb 1 'k 10 tf_op=dense_2/Add:Add'
    prints 'xkernels --baseline old.xplane.pb -c status --no-header new.xplane.pb' <<<$'removed\nadded'
}

@test "without markers, runs of the main program are the basis" {
    kernel=$'plane /device:GPU:0\nline 1 s\nrepeat' stats='kernel_details=regs:1 hlo_op=a hlo_module=f program_id=1'
    mkspace old.xplane.pb <<<"$kernel 3 100 k 0 10 $stats"
    mkspace new.xplane.pb <<<"$kernel 9 100 k 0 12 $stats"
    prints 'xkernels --baseline old.xplane.pb -c change_ns,per --no-header new.xplane.pb' <<<'2|run'
    steps marked.xplane.pb 2 'k 10'
    exits 4 'xkernels --baseline marked.xplane.pb new.xplane.pb' 'no common basis'
}

@test "a GPU's Steps line counts the steps whose markers were cut off" {
    mkspace a.xplane.pb <<'END'
plane /host:CPU
line 1 t
event TraceContext 100 90 step_num=1
plane /device:GPU:0
line 1 s
repeat 3 100 k 0 10 kernel_details=regs:1 group_id={i}
line -559038737 Steps
repeat 3 100 step 0 4 group_id={i}
event step 205 5 group_id=2
END
    prints 'xkernels -c runs --no-header a.xplane.pb' <<<3
}

@test "a flame graph shows the change" {
    pair
    xopprof --baseline old.xplane.pb -o change.svg new.xplane.pb
    grep -A2 '<title>slower' change.svg | grep -F '+40.0% against the baseline</title><rect width="100%" height="100%" fill="hsl(14,'
    grep -A2 '<title>faster' change.svg | grep -F 'fill="hsl(208,'
}
