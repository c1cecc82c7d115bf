#!/usr/bin/env bats
# The views of xstep, its selection, and what it does with saved rows.
load helpers
load steps

@test "the summary has each part's spread over the whole steps" {
    printf 'step_ns\tinput_ns\tpartial\n' >steps.tsv
    printf '%s\t%s\t%s\n' 1000 900 yes 10 1 no 20 2 no 30 3 no 100 10 no >>steps.tsv
    prints 'xstep --summary steps.tsv' <<'EOF'
median_ns|mean_ns|p90_ns|min_ns|max_ns|steps|stddev_ns|share_pct|part|verdict|per|hosts|devices|lost
25|40|100|10|100|4|40.825|100.00|step|||||
2.5|4|10|1|10|4|4.082|10.00|input|||||
EOF
    exits 4 'head -n 2 steps.tsv | xstep --summary' 'cut every step'
}

@test "the verdict sees a device that starves between steps" {
    async_gpus a.xplane.pb a 250
    prints 'xstep a.xplane.pb --no-header --topk 1 -c input_ns,period_compute_ns,period_collective_ns,period_input_ns,period_launch_ns,period_host_ns' <<<'0|175|125|500|40|160'
    prints 'xstep a.xplane.pb --summary --no-header -c verdict | uniq' <<<input-bound
    prints "xstep '$STEPS/tf-slow-input.xplane.pb' --summary --no-header -c verdict | uniq" <<<input-bound
}

@test "each cause has its verdict" {
    while read -r verdict host_event first second; do
        mkspace c.xplane.pb <<EOF
plane /host:CPU
line 1 python
repeat 3 100 train 0 100 _r=1
repeat 3 100 launch 0 0 correlation_id={i}
repeat 3 100 $host_event 10 90
plane /device:GPU:0
line 1 stream
repeat 3 100 gemm 0 10 correlation_id={i}
repeat 3 100 $first 10 90 correlation_id={i}
plane /device:GPU:1
line 1 stream
repeat 3 100 gemm 0 10 correlation_id={i}
repeat 3 100 $second 10 90 correlation_id={i}
EOF
        prints 'xstep c.xplane.pb --summary --no-header -c verdict | uniq' <<<"$verdict"
    done <<'EOF'
compute-bound IteratorGetNext gemm gemm
communication-bound IteratorGetNext nccl nccl
imbalanced sleep gemm MemcpyH2H
output-bound sleep MemcpyD2H MemcpyD2H
launch-bound PjitFunction(f) MemcpyH2H MemcpyH2H
compile-bound backend_compile MemcpyH2H MemcpyH2H
host-bound sleep MemcpyH2H MemcpyH2H
EOF
}

@test "a straggler stands out by device" {
    async_gpus a.xplane.pb a 250
    prints 'xstep --by device a.xplane.pb' <<'EOF'
busy_ns|compute_ns|exposed_ns|overlapped_ns|copy_ns|idle_ns|elapsed_ns|steps|busy_pct|host|device
1200|400|800|80|0|2100|3300|4|36.36|a|/device:GPU:0
1200|1000|200|0|0|2100|3300|4|36.36|a|/device:GPU:1
EOF
    prints 'xstep --by device a.xplane.pb --select 1 --no-header -c compute_ns,elapsed_ns | paste -s' <<<'100|1000|250|1000'
    exits 4 "xstep --by device '$STEPS/jax-plain.xplane.pb'" 'no GPU or TPU'
}

@test "gaps are where all streams are idle, and name the host's event" {
    async_gpus a.xplane.pb a 200
    prints 'xstep --gaps a.xplane.pb --select 1' <<'EOF'
gap_ns|start_ns|step|host|device|host_part|host_event|op_before|op_after
700|1900|1|a|/device:GPU:0|input|IteratorGetNext|ncclDevKernel_AllReduce|gemm
700|1900|1|a|/device:GPU:1|input|IteratorGetNext|ncclDevKernel_AllReduce|gemm
50|1800|1|a|/device:GPU:1|||gemm|ncclDevKernel_AllReduce
EOF
}

@test "the longest gaps are kept, and need no steps" {
    {
        printf 'plane /device:GPU:0\nline 1 stream\n'
        for i in $(seq 0 300); do echo "event k $((i * (i + 3) / 2)) 1"; done
    } | mkspace c.xplane.pb
    same 'xstep --gaps c.xplane.pb --no-header -c gap_ns' 'seq 300 -1 201'
}

@test "events are listed in order, also when there are too many for memory" {
    async_gpus a.xplane.pb a 250
    prints 'xstep --events a.xplane.pb --select 1 -c start_ns,duration_ns,step,kind,plane,name' <<'EOF'
start_ns|duration_ns|step|kind|plane|name
1000|600|1|marker|/host:CPU|train 1
1000|500|1|input|/host:CPU|IteratorGetNext
1520|20|1|launch|/host:CPU|cuGraphLaunch
1560|20|1|launch|/host:CPU|cuLaunchKernel
1600|300|1|device_marker||train 1
1600|250|1|device_compute|/device:GPU:1|gemm
1600|100|1|device_compute|/device:GPU:0|gemm
1680|220|1|collective|/device:GPU:0|ncclDevKernel_AllReduce
1850|50|1|collective|/device:GPU:1|ncclDevKernel_AllReduce
EOF
    printf 'plane /host:CPU\nline 1 a\nevent train 0 50000 _r=1\nrepeat 40000 1 op 1 1\n' | mkspace long.xplane.pb
    same 'xstep --events long.xplane.pb --no-header -c start_ns' 'seq 0 40000'
    same 'xstep --events long.xplane.pb --no-header -c start_ns --sort start_ns:desc' 'seq 40000 -1 0'
}

@test "--select passes on what the steps launched, whenever it ran" {
    mkspace c.xplane.pb <<'EOF'
plane /host:CPU
line 1 python
repeat 3 10 train 0 10 _r=1 step_num={i}
repeat 3 10 launch{i} 1 1 correlation_id={i}
plane /device:GPU:0
line 1 stream
repeat 3 10 kernel{i} 15 30 correlation_id={i} kernel_details=regs:1
event stray 30 1 correlation_id=9 kernel_details=regs:1
EOF
    prints 'xstep --select 1 c.xplane.pb | xspace-cat -O tsv --no-header -c name | paste -s' <<<'train|launch1|kernel1'
    prints 'xstep --select 0,2- <c.xplane.pb | xkernels --no-header -c name,runs | paste -s' <<<'kernel0|2|kernel2|2'
    same 'xstep --select 1 c.xplane.pb' 'xspace-cat c.xplane.pb | xstep --select 1 -j1'
    exits 4 'xstep --select 3 c.xplane.pb' 'they run from 0 to 2'
    exits 1 'xstep c.xplane.pb | xstep --select 1 >rows' 'no events to pass on'
    for list in '' x 3-1 -2 '1,'; do
        exits 2 "xstep --select '$list' c.xplane.pb" 'no step or range'
    done
}

@test "selected steps are the same steps again, with a period only between neighbours" {
    async_gpus a.xplane.pb a 250
    prints 'xstep --select 0,1,3 a.xplane.pb | xstep --no-header -c period_ns,partial,name' <<'EOF'
1000|no|train 0
|no|train 1
|no|train 3
EOF
    for capture in a.xplane.pb "$STEPS"/{jax-markers,jax-plain,tf-slow-input,tf-plain}.xplane.pb; do
        for list in 1-3 2; do
            same "xstep --select $list '$capture' -c $PARTS,name" "xstep --select $list '$capture' | xstep -c $PARTS,name"
        done
    done
}

@test "a TPU's ops are selected by their own core's steps" {
    mkspace c.xplane.pb <<'EOF'
plane /device:TPU:0
line 1 'XLA Modules'
repeat 3 100 f(1) 0 100
line 2 'XLA Ops'
repeat 3 100 op{i} 0 100
plane /device:TPU:1
line 1 'XLA Modules'
repeat 3 100 f(1) 20 100
line 2 'XLA Ops'
repeat 3 100 op{i} 90 30
EOF
    prints 'xstep --select 1 c.xplane.pb | xkernels --no-header -c count,name' <<<'2|op1'
}

@test "a selection by time marks what it cuts, and one of events leaves no steps" {
    async_gpus a.xplane.pb a 250
    prints 'xspace-cat --from 1us --to 3.7us a.xplane.pb | xstep --no-header -c partial | paste -s' <<<'no|no|yes'
    exits 4 'xspace-cat --event gemm a.xplane.pb | xstep' 'left out of this input'
    exits 4 'xspace-cat --line Stream a.xplane.pb | xstep --gaps' 'left out of this input'
}

@test "saved reports merge exactly, for every view" {
    async_gpus a.xplane.pb a 250
    async_gpus b.xplane.pb a 200
    cp "$STEPS/jax-plain.xplane.pb" c.xplane.pb
    for view in '' --summary '--by host' '--by device' --gaps --events '-O table' '--select 1 -O tsv'; do
        saved=${view/-O table/} && saved=${saved/--select*/}
        for host in a b c; do
            # shellcheck disable=SC2086 # the options are separate words
            xstep -q $saved -O pb $host.xplane.pb >$host.pb || [ $? -eq 4 ]
        done
        same "xstep $view ?.xplane.pb" "cat a.pb b.pb c.pb | xstep $view"
        [ "$view" = --events ] || same "xstep $view ?.xplane.pb" "xstep -O pb a.pb b.pb | xstep $view - c.pb"
    done
    same 'xstep --gaps a.xplane.pb' 'xstep --gaps a.pb'
    exits 1 'xstep --events a.pb' 'save them with --events'
    exits 1 'xstep --by device --select 1 a.pb' 'give the capture'
}

@test "step rows are input, and bad ones are refused" {
    async_gpus a.xplane.pb a 250
    for format in tsv csv; do
        same 'xstep --summary a.xplane.pb' "xstep -O $format a.xplane.pb | xstep --summary"
    done
    same 'xstep a.xplane.pb' 'xstep a.xplane.pb | grep train | xstep'
    exits 1 'xstep a.xplane.pb | xstep --gaps' 'cannot give this view'
    exits 1 'xstep --summary a.xplane.pb | xstep' 'can only be compared'
    exits 1 'xstep a.xplane.pb | sed 2s/250/251/ | xstep' 'line 2.*do not add up'
    exits 1 'printf "step_ns\tinput_ns\n5\t-1\n" | xstep' 'input_ns is out of range'
    exits 2 'xstep --gaps --summary a.xplane.pb' 'choose one'
    exits 2 'xstep --by stream a.xplane.pb' 'neither device nor host'
}

@test "a baseline is a capture, saved rows or a summary, and missing data never passes" {
    async_gpus old.xplane.pb a 250
    async_gpus new.xplane.pb a 330
    xstep -o old.tsv --select 1-2 old.xplane.pb
    xstep -o old.pb old.xplane.pb
    xstep -o summary.csv --summary old.xplane.pb
    xstep -o summary.pb --summary --topk 20 old.xplane.pb
    for baseline in old.xplane.pb old.tsv old.pb summary.csv summary.pb; do
        prints "xstep new.xplane.pb --baseline $baseline --topk 2 --no-header -c before_ns,after_ns,per,name" <<'EOF'
250|330|step|device_compute
50|0|step|collective
EOF
    done
    exits 3 'xstep new.xplane.pb --baseline old.tsv --fail-above 9' 'to blame: device_compute'
    exits 0 'xstep new.xplane.pb --baseline old.tsv --fail-above 10'
    exits 4 'xspace-cat --event gemm new.xplane.pb | xstep --baseline old.tsv --fail-above 50'
}

@test "a terminal gets a bar for each step, and rows in the place of a stream" {
    async_gpus a.xplane.pb a 250
    prints 'LC_ALL=C COLUMNS=70 xstep -O table --select 2- a.xplane.pb' <<'EOF'
STEP    TIME  COMPUTE     COMM   PERIOD                        NAME
   2  300 ns   250 ns  50.0 ns  1.00 us  #####c..............  train 2
   3  300 ns   250 ns  50.0 ns           #####c                train 3
# compute  c communication  . until the next step
2 steps on a, found by marker
EOF
    script -qec 'xstep --select 2- a.xplane.pb' /dev/null </dev/null | grep -q 'train 3'
}

@test "the gate sees a job that slowed down between its steps" {
    for stride in 1000 1200; do
        mkspace $stride.xplane.pb <<EOF
plane /host:CPU
line 1 python
event train 0 100.001 _r=1
repeat 2 $stride train $stride 100 _r=1
EOF
    done
    xstep 1000.xplane.pb -o rows.tsv
    xstep 1000.xplane.pb --summary -o summary.tsv
    for baseline in 1000.xplane.pb rows.tsv summary.tsv; do
        exits 3 "xstep 1200.xplane.pb --baseline $baseline --fail-above 19" 'to the next .*\+20.00%'
        exits 0 "xstep 1200.xplane.pb --baseline $baseline --fail-above 20" '\+20.00%'
        exits 0 "xstep 1000.xplane.pb --baseline $baseline --fail-above 0"
    done
}
