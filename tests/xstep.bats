#!/usr/bin/env bats
# How xstep finds steps and shares out their time.
load helpers
load steps

@test "grouping and breakdown agree with a naive version on random captures" {
    [ "$(python3 "$TESTS/naive_steps.py" 150)" -gt 200 ]
}

@test "work belongs to the step that launched it, and only exposed communication counts" {
    async_gpus a.xplane.pb a 250
    prints "xstep a.xplane.pb -c step,$PARTS,period_ns,partial,found_by,host,name --no-header" <<'EOF'
0|300|250|50|0|0|0|0|0|0|0|1000|no|marker|a|train 0
1|300|250|50|0|0|0|0|0|0|0|1000|no|marker|a|train 1
2|300|250|50|0|0|0|0|0|0|0|1000|no|marker|a|train 2
3|300|250|50|0|0|0|0|0|0|0||no|marker|a|train 3
EOF
}

@test "kernels and copies are classified by op, in every spelling" {
    while read -r part name stat; do
        mkspace c.xplane.pb <<EOF
plane /host:CPU
line 1 python
event train 0 10 _r=1
event launch 1 1 correlation_id=1
plane /device:GPU:0
line 1 'Stream #1(MemcpyH2D)'
event $name 20 5 correlation_id=1 $stat
EOF
        prints "xstep c.xplane.pb --no-header -c ${part}_ns" <<<5
    done <<'EOF'
collective ncclKernel_AllReduce_RING_LL_Sum_float
collective _Z23ncclDevKernel_Generic_4
collective rccl_main_kernel
collective mscclKernel_Sum_half
collective NCCLAllGather
collective one_shot_kernel hlo_op=all-reduce-start.2
device_compute SyncClassKernel
device_compute fusion hlo_op=send_fusion
input MemcpyH2D
input MemcpyHToD
input Copy 'memcpy_details=kind_src:pinned kind_dst:device size:4'
output MemcpyD2H
output CopyDeviceToHost
device_to_device MemcpyP2P
device_to_device Memset memset_details=num_bytes:4
EOF
}

@test "groups that are an inner loop's rounds get a remark" {
    for backward_ns in 10 1000; do
        {
            printf '%s\n' 'plane /host:CPU' 'line 1 worker'
            for round in 0 1 2 3 4 5; do
                echo "event forward:MatMul $((round * 100)) 5 group_id=$round"
                echo "event backward:MatMul $((round * 100 + backward_ns)) 5 group_id=$round"
            done
        } | mkspace $backward_ns.xplane.pb
    done
    exits 0 'xstep 1000.xplane.pb' 'rounds of a loop within one step'
    prints 'xstep 10.xplane.pb 2>&1 >rows' </dev/null
}

@test "group_id is used where the capture has it, and steps without their marker are partial" {
    mkspace c.xplane.pb <<'EOF'
plane /host:CPU
line 1 python
event EagerKernelExecute 0 50 group_id=0 step_name=0
event TraceContext 100 100 group_id=u:1 'step_name=train 7'
event train_function 110 80 group_id=1
event TraceContext 200 100 group_id=2 'step_name=train 8'
line 2 worker
event ExecutorState::Process 120 30 group_id=1
event test_op 220 500 group_id=2
plane /device:GPU:0
line 1 stream
event a 10 10 group_id=0 correlation_id=1
event a 140 20 group_id=1 correlation_id=2
event a 280 10 group_id=2 correlation_id=3
event a 170 10 group_id=1 correlation_id=4
event a 310 10 group_id=2 correlation_id=5
EOF
    prints 'xstep c.xplane.pb -c step_ns,device_compute_ns,launch_ns,partial,found_by,name' <<'EOF'
step_ns|device_compute_ns|launch_ns|partial|found_by|name
50|10|0|yes|group_id|0
100|30|20|no|group_id|train 7
40|20|0|no|group_id|train 8
EOF
}

@test "steps without device work are left out and counted, unless they are asked for" {
    mkspace c.xplane.pb <<'EOF'
plane /host:CPU
line 1 python
repeat 3 100 train 0 90 _r=1 step_num={i}
repeat 3 100 launch 10 5 correlation_id={i}
plane /device:GPU:0
line 1 stream
event k 120 10 correlation_id=1
EOF
    prints 'xstep c.xplane.pb --no-header -c name' <<<'train 1'
    exits 0 'xstep c.xplane.pb' 'left out 2 steps without device work'
    prints 'xstep c.xplane.pb --all-host-steps --no-header -c launch_ns | paste -s' <<<'5|5|5'
    printf 'plane /device:GPU:0\nplane /host:CPU\nline 1 a\nevent train 0 9 _r=1\n' | mkspace empty.xplane.pb
    exits 4 'xstep empty.xplane.pb' 'no step has work on a device; --all-host-steps'
}

@test "thread pools, executors and input ops lead to their step, and instants take no time" {
    mkspace c.xplane.pb <<'EOF'
plane /host:CPU
line 1 python
repeat 2 100 train 0 100 _r=1 step_num={i}
repeat 2 100 FunctionRun 1 2 _r=1 id=5{i} _pt=2 _p=7{i}
event ThreadpoolListener::Record 5 0 _pt=15 _p=1
line 2 pool
event ThreadpoolListener::StartRegion 10 0 _ct=15 _c=1
event MemoryAllocation 11 0
event ExecutorState::Process 110 20 id=51 iter_num=0 _ct=2 _c=71
event ThreadpoolListener::StopRegion 140 0
line 3 input
event IteratorGetNextOp::DoCompute 150 7 id=51 iter_num=0
event IteratorGetNextOp::DoCompute 160 7 id=99 iter_num=0
EOF
    prints 'xstep c.xplane.pb --no-header -c host_compute_ns,input_ns,other_ns' <<'EOF'
90|0|10
20|7|73
EOF
}

@test "captures without context stats are linked by id" {
    mkspace c.xplane.pb <<'EOF'
plane /host:CPU
line 1 python
event TraceContext 0 100 graph_type=train step_num=3
event SessionRun 1 1 id=5
line 2 worker
event ExecutorState::Process 10 10 id=5 iter_num=0
event call:PartitionedCall 11 2 function_step_id=6
event ExecutorState::Process 30 10 id=6 iter_num=0
event ExecutorState::Process 50 10 id=7 iter_num=0
EOF
    prints 'xstep c.xplane.pb --no-header -c host_compute_ns,name' <<<'21|train 3'
}

@test "a key with crowds on both sides links nothing, nor does one of another process" {
    mkspace c.xplane.pb <<'EOF'
plane /host:CPU process_id=1
line 1 python
event train 0 1000 _r=1
repeat 64 1 EagerExecute 1 0 _pt=0 _p=1
repeat 63 1 EagerExecute 100 0 _pt=0 _p=2
event EagerExecute 200 0 _pt=0 _p=3
line 2 worker
repeat 64 2 crowd 200 1 _ct=0 _c=1
repeat 64 2 few 400 1 _ct=0 _c=2
plane '/host:CPU [2]' process_id=2
line 1 loader
event stranger 600 10 _ct=0 _c=3
event child 700 5 _ct=0 _c=3 _pid=1
EOF
    prints 'xstep c.xplane.pb --no-header -c host_compute_ns' <<<69
}

@test "a thread may be stored in several lines and planes, in any order" {
    mkspace c.xplane.pb <<'EOF'
plane /host:CPU
line 1 python
repeat 4 10 op 2 3
line 2 other
event op 0 40
plane /host:CPU
line 1 markers
repeat 2 20 train 0 20 step_num={i}
EOF
    python3 "$TESTS/mkriegeli.py" <c.xplane.pb >c.xplane.riegeli
    prints 'xstep c.xplane.riegeli --no-header -c host_compute_ns,name' <<'EOF'
6|train 0
6|train 1
EOF
}

@test "an asynchronous event ends a task wherever it is stored" {
    start='event ThreadpoolListener::StartRegion 10 0 _ct=15 _c=1'
    stop='event ThreadpoolListener::StopRegion 30 0 _a=1'
    for events in "$start"$'\n'"$stop" "$stop"$'\n'"$start"; do
        mkspace c.xplane.pb <<EOF
plane /host:CPU
line 1 python
event train 0 100 step_num=0
event ThreadpoolListener::Record 5 0 _pt=15 _p=1
line 2 pool
$events
event op 50 10
EOF
        prints 'xstep c.xplane.pb --no-header -c host_compute_ns' <<<20
    done
}

@test "two runs below one task stay apart, though a thunk of another comes between them" {
    second='event op 50 20 hlo_op=a program_id=1 run_id=2'
    for other in 'event other '{30,500}' 1 hlo_op=b program_id=2 '{_a=1,_c=7}; do
        for events in "$other"$'\n'"$second" "$second"$'\n'"$other"; do
            mkspace c.xplane.pb <<EOF
plane /host:CPU
line 1 worker
event task 0 100 _ct=1 _c=1
event op 10 10 hlo_op=a program_id=1 run_id=1
$events
EOF
            prints 'xstep c.xplane.pb --no-header -c start_ns' <<<$'10\n50'
        done
    done
}

@test "any number of events may be out of order, also in a pipe" {
    mkspace c.xplane.pb <<'EOF'
plane /host:CPU
line 1 ordered
repeat 40000 10 idle 0 1
line 2 worker
repeat 2 -1500000 task 1500005 2 _ct=0 _c={i}
line 3 python
repeat 300000 -10 op 2999992 3
repeat 2 -1500000 send 1500001 0 _pt=0 _p={i}
repeat 2 1500000 train 0 1500000 step_num={i}
EOF
    prints 'xspace-cat c.xplane.pb | xstep --no-header -c host_compute_ns,name' <<'EOF'
450002|train 0
450002|train 1
EOF
}

@test "disorder that shows late is mended, also in a pipe" {
    async_gpus a.xplane.pb a 250
    mkspace c.xplane.pb <<'EOF'
plane /host:CPU
line 1 python
repeat 40000 10 op 2 3
repeat 2 200000 train 0 200000 step_num={i}
EOF
    xstep a.xplane.pb --select 1 -o a.tsv
    prints 'xstep a.tsv c.xplane.pb a.xplane.pb --all-host-steps --select 1 --no-header -c host_compute_ns,host' <<'EOF'
0|a
60000|c
0|a
EOF
    same 'xstep c.xplane.pb --tee steps.tsv' 'xspace-cat c.xplane.pb'
    exits 0 'xstep steps.tsv --baseline c.xplane.pb --fail-above 0'
    prints 'xspace-cat c.xplane.pb | xstep --select 1 | xspace-cat --list --no-header -c events' <<<20001
    same 'xspace-cat c.xplane.pb | xstep' 'xstep c.xplane.pb'
    exits 0 'xstep steps.tsv --baseline <(xspace-cat c.xplane.pb) --fail-above 0'
    zstd -q c.xplane.pb
    same 'xstep c.xplane.pb.zst' 'xstep c.xplane.pb'
}

@test "a TPU's collectives, feeds and loops are told apart" {
    mkspace c.xplane.pb <<'EOF'
plane /device:TPU:0
meta while.1 while.1 hlo_category=while
meta infeed.1 infeed.1 hlo_category=infeed
meta a all-gather-start.1 hlo_category=async-start
meta b all-gather-done.1 hlo_category=async-done
meta fusion.1 fusion.1 'hlo_category=loop fusion'
meta fusion.2 fusion.2 'hlo_category=all-reduce fusion'
meta 'send(), handler_name=pjrt_rendezvous' send.1 'hlo_category=host send'
line 1 Steps
event 12 0 200
line 2 'XLA Ops'
event while.1 0 50
event infeed.1 5 10
event fusion.2 20 20
event a 60 2
event fusion.1 65 30
event b 100 8
event 'send(), handler_name=pjrt_rendezvous' 120 7
line 3 'Async XLA Ops'
event a 60 48
EOF
    prints "xstep c.xplane.pb --no-header -c $PARTS,found_by,name" <<<'200|50|38|0|10|7|0|0|0|95|steps_line|12'
    prints 'xstep c.xplane.pb --no-header --by device -c compute_ns,exposed_ns,overlapped_ns,idle_ns' <<<'50|38|30|112'
}

@test "a TPU's starts, sends and receives pair with their done ops, in any stored order" {
    ops='event all-gather-start.1 0 1
event send.1 10 1
event send-done.1 20 1
event all-gather-done.1 39 1
event recv.1 60 1
event recv-done.1 69 1'
    for order in cat tac; do
        mkspace c.xplane.pb <<EOF
plane /device:TPU:0
line 1 Steps
event 0 0 100
line 2 'XLA Ops'
$($order <<<"$ops")
EOF
        prints 'xstep c.xplane.pb --no-header -c collective_ns' <<<50
    done
}

@test "TPU cores that start on different steps are lined up by time" {
    mkspace c.xplane.pb <<'EOF'
plane /device:TPU:0
line 1 Steps
repeat 3 100 {i} 100 90
line 2 'XLA Ops'
repeat 3 100 fusion 100 50
plane /device:TPU:1
line 1 Steps
repeat 4 100 {i} 2 90
line 2 'XLA Ops'
repeat 4 100 fusion 2 50
plane '/device:TPU:1 SparseCore 0'
line 1 'Sparse Core Ops'
event gather 260 10
EOF
    prints 'xstep c.xplane.pb --no-header -c start_ns,step_ns,device_compute_ns,partial' <<'EOF'
2|90|50|yes
100|92|52|no
200|92|62|no
300|92|52|no
EOF
}

@test "TPU launches lead from markers to modules, which are timed by the device" {
    mkspace c.xplane.pb <<EOF
plane /host:CPU
line 1 python
repeat 2 20 train 0 10 _r=1 step_num={i}
event DoEnqueueProgram 2 2 device_ordinal=3 queue_id=0 run_id=$(((1 << 27) + 5))
event DoEnqueueProgram 22 2 device_ordinal=3 queue_id=0 run_id=6
plane /device:TPU:3
line 1 Steps
event 0 100 300 device_offset_ps=100000 device_duration_ps=300000
line 2 'XLA Modules'
event f(1) 100 99 run_id=5 queue_id=0 device_offset_ps=100000 device_duration_ps=90000
event f(1) 200 99 run_id=6 queue_id=0 device_offset_ps=190000 device_duration_ps=80000
line 3 'XLA Ops'
event fusion 100 99 device_offset_ps=100000 device_duration_ps=70000
event fusion 200 99 device_offset_ps=190000 device_duration_ps=60000
EOF
    prints 'xstep c.xplane.pb --no-header -c step_ns,device_compute_ns,found_by' <<'EOF'
90|70|marker
80|60|marker
EOF
}

@test "without markers, a step is a call of the dominant program that repeats" {
    mkspace c.xplane.pb <<'EOF'
plane /host:CPU
line 1 python
repeat 3 10 PjitFunction(step) 0 8
repeat 3 10 cuGraphLaunch 1 2 correlation_id={i}
plane /device:GPU:0
line 1 stream
event init 0 900 correlation_id=50 program_id=1 hlo_module=jit_init
repeat 3 100 a 1000 20 correlation_id={i} program_id=2 hlo_module=jit_step
repeat 3 100 a 1020 20 correlation_id={i} program_id=2 hlo_module=jit_step
repeat 3 100 b 1090 5 correlation_id=6{i} program_id=3 hlo_module=jit_log
plane /device:GPU:1
line 1 stream
repeat 3 100 a 1050 20 correlation_id={i} program_id=2 hlo_module=jit_step
EOF
    prints 'xstep c.xplane.pb --no-header -c start_ns,step_ns,device_compute_ns,found_by,name' <<'EOF'
1000|70|60|program|jit_step(2)
1100|70|60|program|jit_step(2)
1200|70|60|program|jit_step(2)
EOF
}

@test "without the host's events, runs are cut where the program starts again" {
    mkspace c.xplane.pb <<'EOF'
plane /device:GPU:0
line 1 stream
repeat 3 100 first 100 10 program_id=2 hlo_op=a
repeat 3 100 body 110 10 program_id=2 hlo_op=b
repeat 4 100 body 20 10 program_id=2 hlo_op=b
repeat 4 100 last 30 10 program_id=2 hlo_op=c
EOF
    prints 'xstep c.xplane.pb --no-header -c start_ns,step_ns,partial' <<'EOF'
20|20|yes
100|40|no
200|40|no
300|40|no
EOF
}

@test "kernels whose launch was not recorded keep to the runs around them" {
    mkspace c.xplane.pb <<'EOF'
plane /host:CPU
line 1 python
repeat 2 10 PjitFunction(step) 0 8
repeat 2 10 cuLaunchKernel 1 2 correlation_id=1{i}
plane /device:GPU:0
line 1 stream
repeat 4 100 forward 100 40 correlation_id=1{i} program_id=2
repeat 5 100 backward 40 40 correlation_id=2{i} program_id=2
EOF
    prints 'xstep c.xplane.pb --no-header -c start_ns,step_ns,partial' <<'EOF'
40|40|yes
100|80|no
200|80|no
300|80|no
400|80|no
EOF
}

@test "a run whose first op repeats, or lacks its launch, stays whole" {
    mkspace c.xplane.pb <<'EOF'
plane /host:CPU
line 1 python
repeat 2 10 PjitFunction(step) 0 8
event cuLaunchKernel 11 1 correlation_id=12
repeat 2 10 cuGraphLaunch 3 1 correlation_id=2{i}
plane /device:GPU:0
line 1 stream
event gemm 60 20 correlation_id=1 program_id=2
repeat 5 100 gemm 100 20 correlation_id=1{i} program_id=2
event relu 120 20 correlation_id=2 program_id=2
event gemm 140 20 correlation_id=3 program_id=2
repeat 4 100 relu 220 20 correlation_id=2{i} program_id=2
repeat 4 100 gemm 240 20 correlation_id=2{i} program_id=2
EOF
    prints 'xstep c.xplane.pb --no-header -c start_ns,step_ns' <<'EOF'
60|20
100|60
200|60
300|60
400|60
500|60
EOF
}

@test "all that one launch started shares a step, on any stream and in any order of planes" {
    host=$'plane /host:CPU\nline 1 python\nrepeat 2 10 cuGraphLaunch 0 1 correlation_id={i}'
    gpu="plane /device:GPU:0
line 1 compute
repeat 2 100 k 100 20 correlation_id={i} program_id=2
line 2 copies
repeat 2 100 MemcpyD2D 120 10 correlation_id={i}"
    for planes in "$host"$'\n'"$gpu" "$gpu"$'\n'"$host"; do
        mkspace c.xplane.pb <<<"$planes"
        prints 'xstep c.xplane.pb --no-header -c step_ns,device_to_device_ns' <<<$'30|10\n30|10'
    done
}

@test "the order of planes, threads and correlation ids changes no step" {
    host="plane /host:CPU
line 1 python
repeat 3 100 train 0 50 step_num={i}
repeat 3 100 cuLaunchKernel 10 5 correlation_id=9{i}
event cuLaunchKernel 120 5 correlation_id=90
event cuLaunchKernel 230 5 correlation_id=4611686018427387904
event cuLaunchKernel 60 5 correlation_id=7"
    gpu="plane /device:GPU:0
line 1 stream
event a 1000 1 correlation_id=4611686018427387904
event b 1010 2 correlation_id=90
event c 1020 4 correlation_id=92
event d 1030 8 correlation_id=7
event e 1040 16 correlation_id=91
event f 1060 32 correlation_id=8"
    for planes in "$host"$'\n'"$gpu" "$gpu"$'\n'"$host"; do
        mkspace c.xplane.pb <<<"$planes"
        prints 'xstep -q c.xplane.pb --no-header -c device_compute_ns,name' <<'EOF'
18|train 1
5|train 2
EOF
    done
}

@test "markers that lead to no kernel give way to the program's runs, also in a pipe" {
    mkspace c.xplane.pb <<'EOF'
plane /host:CPU
line 1 python
repeat 2 10 log 500 5 step_num={i}
event loop 0 100 _p=1 _pt=0
line 2 launcher
event task 0 100 _c=1 _ct=0
repeat 3 10 cuLaunchKernel 1 2 correlation_id={i}
plane /device:GPU:0
line 1 stream
repeat 3 100 a 1000 20 correlation_id={i} program_id=2
EOF
    prints 'xspace-cat c.xplane.pb | xstep -q --no-header -c start_ns,found_by' <<'EOF'
1000|program
1100|program
1200|program
EOF
}

@test "if nothing repeats, the line to add is shown" {
    mkspace c.xplane.pb <<'EOF'
plane /device:GPU:0
line 1 stream
event first 0 5 program_id=1 hlo_op=a
repeat 9 10 body 10 5 program_id=1 hlo_op=b
EOF
    exits 4 'xstep c.xplane.pb' 'StepTraceAnnotation\("train", step_num=step\)'
    exits 4 'xstep c.xplane.pb 2>/dev/null | xstep --summary' 'no rows'
}

@test "a loop inside a marked step is no step, nor is one of tf.data" {
    loop='line 2 worker
repeat 3 10 ExecutorState::Process 10 5 id=5 iter_num={i} _ct=2 _c=5
line 3 data
event InstantiatedCapturedFunction::Run 0 90 id=6
repeat 3 10 ExecutorState::Process 10 5 id=6 iter_num={i}'
    printf 'plane /host:CPU\n%s\n' "$loop" | mkspace plain.xplane.pb
    prints 'xstep plain.xplane.pb --no-header -c found_by,name | paste -s' <<<'loop|iteration 0|loop|iteration 1|loop|iteration 2'
    printf 'plane /host:CPU\n%s\nline 1 a\nevent train 0 99 _r=1 _pt=2 _p=5\n' "$loop" | mkspace marked.xplane.pb
    prints 'xstep marked.xplane.pb --no-header -c host_compute_ns,found_by' <<<'15|marker'
}

@test "a round whose input was fetched ahead is a step, and the one that ends the loop is not" {
    mkspace c.xplane.pb <<'EOF'
plane /host:CPU
line 1 worker
repeat 4 10 ExecutorState::Process 10 5 id=5 iter_num={i}
repeat 2 10 IteratorGetNextOp::DoCompute 11 1 id=5 iter_num={i}
EOF
    prints 'xstep c.xplane.pb --no-header -c name | paste -s' <<<'iteration 0|iteration 1|iteration 2'
}

@test "the five steps of each recording are found" {
    while read -r recording way name; do
        prints "xstep -q '$STEPS/$recording.xplane.pb' --no-header -c step,partial,found_by,name | tail -n 1" <<<"4|no|$way|$name"
    done <<'EOF'
jax-markers marker train 4
jax-queued marker train 4
jax-plain program jit_train_step(4)
tf-slow-input marker train 4
tf-plain function __inference_train_step_48
tf-keras function __inference_one_step_on_data_156
tf-loop loop iteration 4
EOF
}

@test "step and input times of a recording are those that XProf 2.24 gives" {
    prints "xstep '$STEPS/tf-slow-input.xplane.pb' --no-header -c step_ns,input_ns" <<'EOF'
2161085|319637
20895893|19807238
21156269|19652126
22220148|20427304
20770104|19322404
EOF
}

@test "runs that queue on a CPU stay in the steps that called them" {
    for step in 0 1 2 3 4; do
        prints "xstep -q '$STEPS/jax-queued.xplane.pb' --select $step | xkernels --no-header -c count | uniq" <<<1
    done
}

@test "each step of a sharded program has its own run" {
    for step in 0 1 2; do
        prints "xstep '$TESTS/fixtures/jax/sharded.xplane.pb.zst' --select $step | xhlo --no-header -c runs --topk 1" <<<1
    done
}

THREE_CALLS='plane /host:CPU
line 1 python
repeat 3 10 train 0 9 step_num={i}
repeat 3 10 PjitFunction(f) 1 3'

# queued_run LINK START PROGRAM ID RUN: a task that runs the program, and starts task LINK + 1.
queued_run() {
    echo "event task $2 9 _ct=15 _c=$1"
    echo "event op $2 5 hlo_op=op hlo_module=$3 program_id=$4 run_id=$5"
    echo "event next $(($2 + 6)) 1 _pt=15 _p=$(($1 + 1))"
}

@test "queued runs go to the calls of their own function, however the queues interleave" {
    mkspace c.xplane.pb <<END
plane /host:CPU
line 1 python
repeat 3 10 train 0 9 step_num={i}
repeat 3 10 PjitFunction(jit(slow)) 1 3
repeat 3 10 PjitFunction(<lambda>) 5 3
event first 2 1 _pt=15 _p=10
event first 6 1 _pt=15 _p=20
line 2 pool
$(for run in 0 1 2; do queued_run "2$run" "1${run}0" jit__lambda 2 "$run"; done)
$(for run in 0 1 2; do queued_run "1$run" "2${run}0" jit_slow 1 "$run"; done)
END
    for step in 0 1 2; do
        prints "xstep -q c.xplane.pb --select $step | xkernels --no-header -c program,count" \
            <<<$'jit__lambda(2)|1\njit_slow(1)|1'
    done
}

@test "what a call dispatches to each CPU device is no call of its own" {
    mkspace c.xplane.pb <<END
plane /host:CPU
line 1 python
repeat 3 10 train 0 9 step_num={i}
repeat 3 10 PJRT_LoadedExecutable_Execute 1 7
repeat 3 10 hand_over 2 1 _pt=15 _p={i}
line 2 devices
repeat 3 10 task 3 5 _ct=15 _c={i}
repeat 3 10 CpuExecutable::Execute 4 1
repeat 3 10 CpuExecutable::Execute 6 1
event first 4 1 _pt=15 _p=10
line 3 pool
$(for run in 0 1 2; do queued_run "1$run" "1${run}0" jit_f 1 "$run"; done)
END
    for step in 0 1 2; do
        prints "xstep -q c.xplane.pb --select $step | xkernels --no-header -c count" <<<1
    done
}

@test "threads that queue one function keep their own runs" {
    mkspace c.xplane.pb <<END
plane /host:CPU
$(for thread in 1 2; do
        echo "line $thread python"
        echo "repeat 3 20 train $((10 * thread)) 9 step_num={i}"
        echo "repeat 3 20 PjitFunction(f) ${thread}1 3"
        echo "event first ${thread}2 1 _pt=15 _p=${thread}0"
    done)
line 3 pool
$(for run in 10 11 12 20 21 22; do queued_run "$run" "${run}0" jit_f 1 "$run"; done)
END
    prints 'xstep -q c.xplane.pb --events -c step,name | grep op$ | cut -f 1 | paste -s' <<<'0|2|4|1|3|5'
}

@test "a run goes to the latest call that leads to any of its devices" {
    mkspace c.xplane.pb <<END
$THREE_CALLS
repeat 3 10 first 2 1 _pt=15 _p={i}0
line 2 pool
$(queued_run 0 100 jit_f 1 0; queued_run 1 110 jit_f 1 1; queued_run 10 120 jit_f 1 1)
$(queued_run 2 130 jit_f 1 2; queued_run 20 140 jit_f 1 2)
END
    prints "for step in 0 1 2; do
        xstep -q c.xplane.pb --select \$step | xkernels --no-header -c count; done" <<<$'1\n2\n2'
}

@test "runs without a link get their calls by counting back from a later run" {
    mkspace c.xplane.pb <<END
plane /host:CPU
line 1 python
repeat 3 100 train 0 90 step_num={i}
repeat 3 100 PjitFunction(jit_f) 1 3
repeat 3 100 PjitFunction(g) 5 3
event first 202 1 _pt=15 _p=20
line 2 pool
$(for run in 1 2 3; do queued_run "1$run" "1${run}0" jit_jit_f 1 "$run"; done)
$(queued_run 20 210 jit_jit_f 1 4)
END
    prints 'xstep -q c.xplane.pb --events -c step,start_ns,name | grep op$' <<<$'0|120|op\n1|130|op\n2|210|op'
}

@test "a queue from before the capture gives its runs as the steps" {
    mkspace c.xplane.pb <<END
$THREE_CALLS
line 2 pool
$(for run in 0 1 2 3; do queued_run "1$run" "1${run}0" jit_f 1 "$run"; done)
END
    prints 'xstep c.xplane.pb -c found_by --no-header | uniq -c' <<<'      4 program'
}

@test "steps whose queued runs came after the capture are left out" {
    mkspace c.xplane.pb <<END
$THREE_CALLS
event first 2 1 _pt=15 _p=10
line 2 pool
$(queued_run 10 100 jit_f 1 0)
END
    exits 0 'xstep c.xplane.pb' 'left out 2 steps without recorded work'
    prints 'xkernels -c runs --no-header c.xplane.pb' <<<1
}

@test "of programs that take the same time, the name decides which gives the steps" {
    for order in 'a b' 'b a'; do
        mkspace c.xplane.pb <<END
plane /host:CPU
$(for name in $order; do
            echo "line $((0x$name)) $name"
            echo "repeat 2 100 op 0 10 hlo_op=op hlo_module=$name program_id=$((0x$name)) run_id={i}"
        done)
END
        prints 'xstep c.xplane.pb --no-header -c name' <<<$'a(10)\na(10)'
    done
}

@test "launches count whichever thread has them, and of two with one id the later" {
    mkspace c.xplane.pb <<'END'
plane /host:CPU
line 1 even
event train 0 90 step_num=0
event cuLaunchKernel 1 1 correlation_id=2
event cuLaunchKernel 3 1 correlation_id=4
event cuLaunchKernel 5 1 correlation_id=6
line 2 odd
event train 100 90 step_num=1
event cuLaunchKernel 101 1 correlation_id=5
event cuLaunchKernel 103 1 correlation_id=1
event cuLaunchKernel 105 1 correlation_id=4
event cuLaunchKernel 107 1 correlation_id=7
plane /device:GPU:0
line 1 Stream
event k 10 1 correlation_id=2
event k 20 2 correlation_id=6
event k 110 4 correlation_id=1
event k 120 8 correlation_id=4
event k 130 16 correlation_id=5
event k 150 32 correlation_id=7
END
    prints 'xstep c.xplane.pb -c step,device_compute_ns --no-header' <<<$'0|3\n1|60'
}

@test "the end of a thunk is in its step, whether it lies within the thunk or after it" {
    mkspace c.xplane.pb <<'END'
plane /host:CPU
line 1 python
repeat 2 100 train 0 90 step_num={i} _pt=1 _p={i}
line 2 worker
event task 10 30 _ct=1 _c=0
event quick 10 10 hlo_op=quick program_id=1 _p=10
event 'end: quick' 18 1 _c=10
event task 110 30 _ct=1 _c=1
event slow 130 5 hlo_op=slow program_id=1 _p=11
event 'end: slow' 160 7 _c=11
END
    prints 'xstep c.xplane.pb -c host_compute_ns --no-header' <<<$'30\n57'
    prints 'xstep c.xplane.pb --events -c step,name | grep end:' <<<$'0|end: quick\n1|end: slow'
}

@test "links with neighbouring ids stay apart, also beside an id that is a constant" {
    mkspace c.xplane.pb <<END
plane /host:CPU
line 1 main
repeat 4 1000 train 0 900 _r=1 step_num={i}
repeat 70 1 noise 1 0 _p=6
event start 100 1 _p=7
event start 1100 1 _p=4
event start 2100 1 _p=8
event start 3100 1 _p=3
line 2 worker
event task 110 10 _c=7
repeat 70 2 noise 200 1 _c=6
event task 1110 20 _c=4
event task 1200 500 _c=5
event task 2110 30 _c=8
event task 3110 40 _c=3
END
    prints 'xstep c.xplane.pb -c host_compute_ns --no-header' <<<$'11\n21\n31\n41'
}

@test "an event counts for its own step even inside work that has none" {
    mkspace c.xplane.pb <<END
plane /host:CPU
line 1 main
repeat 2 1000 train 0 900 _r=1 step_num={i}
repeat 2 1000 start 0 0 _p={i}
line 2 worker
event loop 0 2000
event task 100 50 _c=0
event inner 110 10
event between 500 100
event task 1100 70 _c=1
END
    prints 'xstep c.xplane.pb -c host_compute_ns --no-header' <<<$'50\n70'
}
