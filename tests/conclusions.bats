#!/usr/bin/env bats
# All programs agree on what an event is and on what a step is, and the verdict follows from that.
load helpers
load steps

PLANTED=$STEPS/planted

# module FILE < COMPUTATIONS: a module named jit_f, whose entry has the id 1.
module() {
    { echo "module { name: 'jit_f' entry: 1" && cat && echo '}'; } |
        protoc -I"$TESTS/.." --encode=by_hand.Proto tests/fixtures/hlo_by_hand.proto >"$1"
}

verdict() {
    prints "xstep --summary -c verdict --no-header $2 | uniq" <<<"$1"
}

# near GOT WANT PERCENT
near() {
    echo "$1 against $2"
    awk -v got="$1" -v want="$2" -v pct="$3" 'BEGIN { exit !(got > 0 && (got / want - 1)^2 <= (pct / 100)^2) }'
}

@test "the programs agree on times, counts and steps of random jobs" {
    python3 "$TESTS/agreement.py" 90 >platforms
    [ "$(sort -u platforms | wc -l)" -eq 3 ]
}

@test "recorded jobs have the planted cause, and the step time of their own clock" {
    while read -r cause clock_ns want; do
        file=$PLANTED/$cause.xplane.pb.zst
        verdict "$want" "$file"
        prints "xstep --no-header $file | wc -l" <<<10
        prints "xkernels --topk 1 --no-header -c runs $file" <<<10
        part=$([ "$cause" = recompiles ] && echo period || echo step)
        near "$(xstep -q --summary -c part,mean_ns "$file" | awk -v part="$part" '$1 == part { print $2 }')" "$clock_ns" \
            "$([ "$cause" = recompiles ] && echo 15 || echo 2)"
    done <"$PLANTED/clocks.txt"
    exits 0 "xstep --summary $PLANTED/checkpoint.xplane.pb.zst" 'leaves out step 4 .* host-bound'
}

@test "programs of one name that queue side by side stay in their steps" {
    for step in 0 1 4 9; do
        prints "xstep --select $step $PLANTED/namesakes.xplane.pb.zst | xhlo --no-header -c runs,name | grep train_step | cut -f1" <<<$'1\n1'
    done
}

@test "a call that is only traced takes no queued run" {
    mkspace c.xplane.pb <<'END'
plane /host:CPU
line 1 python
repeat 3 20 train 0 19 step_num={i}
event PjitFunction(f) 1 5 _pt=1 _p=1
event Executable::Execute 2 1
event PjitFunction(f) 10 5
repeat 2 20 PjitFunction(f) 21 5
repeat 2 20 Executable::Execute 22 1
line 2 pool
event task 100 300 _ct=1 _c=1
repeat 3 100 op 100 90 hlo_op=op hlo_module=jit_f program_id=1 run_id={i}
END
    prints 'xstep c.xplane.pb --events -c step,start_ns,name | grep op$' <<<$'0|100|op\n1|200|op\n2|300|op'
}

@test "a step that the capture cuts is a fraction, and one without recorded work is none" {
    mkspace c.xplane.pb <<'END'
plane /host:CPU
line 1 python
repeat 5 1000 train 1000 900 step_num={i}
repeat 5 1000 a 1010 1 correlation_id=1{i}1
repeat 5 1000 b 1020 1 correlation_id=1{i}2
plane /device:GPU:0
line 1 stream
event b 2500 300 correlation_id=2
repeat 4 1000 a 3100 100 correlation_id=1{i}1
repeat 3 1000 b 3500 300 correlation_id=1{i}2
END
    prints 'xkernels --topk 1 --no-header -c capture_ns,runs,per c.xplane.pb' <<<'1600|4|step'
    prints 'xstep -q --no-header -c partial c.xplane.pb' <<<$'no\nno\nno\nyes'
    prints 'xstep -q --select 2- c.xplane.pb | xkernels --topk 1 --no-header -c capture_ns,runs' <<<'500|1.25'
    for format in tsv csv pb; do
        prints "xstep -q --select 2- c.xplane.pb | xkernels -O $format | xopprof --depth 0 --no-header -c runs" <<<1.25
    done
    prints 'xstep -q --select 0-2 c.xplane.pb | xkernels --baseline c.xplane.pb --no-header -c status' <<<$'same\nsame'
}

@test "one call that starts on eight GPUs at different times is one step" {
    {
        printf 'plane /host:CPU\nline 100 python\nrepeat 4 1000 PjitFunction(f) 0 900\n'
        for gpu in {0..7}; do
            echo "line $gpu worker$gpu"
            echo "repeat 4 1000 Executable::Execute $((10 + gpu * 100)) 50"
            echo "repeat 4 1000 k $((20 + gpu * 100)) 5 correlation_id=1{i}$gpu"
        done
        for gpu in {0..7}; do
            printf 'plane /device:GPU:%s\nline 1 stream\n' "$gpu"
            echo "repeat 4 1000 k $((30 + gpu * 100)) 150 correlation_id=1{i}$gpu hlo_op=k hlo_module=jit_f program_id=1"
        done
    } | mkspace c.xplane.pb
    for input in 'cat' 'xspace-cat --plane GPU'; do
        prints "$input c.xplane.pb | xstep --no-header -c step_ns | uniq -c" <<<'      4 850'
        prints "$input c.xplane.pb | xkernels --no-header -c runs" <<<4
    done
}

@test "a collective goes by its opcode, inside wrappers, fusions and graphs, and by its name without HLO" {
    shape='shape { type: 11 dimensions: 8 }'
    module f.hlo <<END
computations { name: 'wrapped' id: 2 root: 22
    instructions { name: 'p' opcode: 'parameter' id: 21 $shape }
    instructions { name: 'inner' opcode: 'reduce-scatter' id: 22 operands: 21 $shape } }
computations { name: 'fused' id: 3 root: 32
    instructions { name: 'q' opcode: 'parameter' id: 31 $shape }
    instructions { name: 'inner.1' opcode: 'all-gather' id: 32 operands: 31 $shape } }
computations { name: 'main' id: 1 root: 1
    instructions { name: 'x' opcode: 'parameter' id: 1 $shape }
    instructions { name: 'psum.1' opcode: 'all-reduce' id: 2 operands: 1 $shape }
    instructions { name: 'begin' opcode: 'async-start' id: 3 operands: 1 callees: 2 $shape }
    instructions { name: 'finish' opcode: 'async-done' id: 4 operands: 3 $shape }
    instructions { name: 'fusion.1' opcode: 'fusion' id: 5 operands: 1 callees: 3 $shape }
    instructions { name: 'all-reduce.9' opcode: 'add' id: 6 operands: 1 $shape }
    instructions { name: 'call.1' opcode: 'custom-call' id: 7 operands: 1 $shape } }
END
    while read -r want kernel hlo_op program; do
        mkspace c.xplane.pb <<END
plane /host:CPU
line 1 python
event train 0 100 step_num=0
event launch 1 1 correlation_id=1
plane /device:GPU:0
line 1 stream
event $kernel 10 30 correlation_id=1 hlo_op=$hlo_op hlo_module=jit_f program_id=$program
plane /host:metadata
module jit_f(1) f.hlo
END
        echo "$kernel of $hlo_op"
        prints 'xstep --no-header -c collective_ns c.xplane.pb' <<<"$want"
    done <<'END'
30 generated psum.1 1
30 generated begin 1
30 generated finish 1
30 generated fusion.1 1
30 psum_1 command_buffer 1
30 ncclDevKernel_AllReduce command_buffer 1
30 ncclDevKernel_AllReduce call.1 1
0 generated call.1 1
0 nccl_like all-reduce.9 1
0 generated psum.1 2
30 gpu::AllReduceKernelImpl<float> psum.1 2
END
}

@test "a CPU that waits in a collective within a loop is bound by communication" {
    mkspace c.xplane.pb <<'END'
plane /host:CPU
line 1 python
repeat 5 100 train 0 100 step_num={i}
repeat 5 100 while.1 0 100 hlo_op=while.1 program_id=1 run_id={i}
repeat 5 100 all-reduce.1 10 5 hlo_op=all-reduce.1 program_id=1 run_id={i} _p=1{i}
line 2 network
repeat 5 100 'end: all-reduce.1' 90 1 _c=1{i}
END
    prints 'xstep --no-header -c collective_ns,host_compute_ns c.xplane.pb | uniq' <<<'80|20'
    verdict communication-bound c.xplane.pb
}

@test "a TPU waits for other slices, for host memory or for a callback" {
    while IFS='|' read -r want category text; do
        mkspace c.xplane.pb <<END
plane /device:TPU:0
meta '%op = $text' op 'hlo_category=$category'
line 1 Steps
repeat 5 100 {i} 0 100
line 2 'XLA Ops'
repeat 5 100 fusion.1 0 50
repeat 5 100 '%op = $text' 50 50
END
        verdict "$want" c.xplane.pb
    done <<'END'
communication-bound|host recv-done|(f32[8], token[]) recv-done(%recv), handler_name="xla_megascale_runtime"
input-bound|host recv-done|(f32[8], token[]) recv-done(%recv), handler_name="pjrt_rendezvous"
input-bound|copy-done|f32[8]{0:T(8)} copy-done((f32[8]{0}, f32[8]{0:S(5)}) %start)
output-bound|copy-done|f32[8]{0:S(5)} copy-done((f32[8]{0:S(5)}, f32[8]{0}) %start)
compute-bound|copy-done|f32[8]{0:S(1)} copy-done((f32[8]{0:S(1)}, f32[8]{0}) %start)
communication-bound|async-done|f32[8]{0} all-to-all-done(%start)
END
}

@test "a wait for a copy from the host is input in the parts as in the verdict" {
    mkspace c.xplane.pb <<'END'
plane /host:CPU
line 1 python
repeat 5 100 train 0 100 step_num={i}
repeat 5 100 cuMemcpyHtoD 0 80 correlation_id=1{i}
repeat 5 100 k 80 1 correlation_id=2{i}
plane /device:GPU:0
line 1 stream
repeat 5 100 MemcpyH2D 0 80 correlation_id=1{i}
repeat 5 100 k 80 20 correlation_id=2{i}
END
    prints 'xstep --no-header -c input_ns,period_input_ns,launch_ns c.xplane.pb | uniq' <<<'80|80|0'
    verdict input-bound c.xplane.pb
}

@test "one odd step neither makes a verdict nor hides one, but two make one" {
    steps() {
        echo step step_ns period_{compute,collective,input,output,launch,compile,host}_ns
        for step in "$@"; do
            IFS=, read -r compute input compile <<<"$step"
            echo $((number++)) $((compute + input + compile)) "$compute" 0 "$input" 0 0 "$compile" 0
        done
    }
    number=0
    steps 10,0,0{,,,} 10,0,900 | tr ' ' '\t' >one.tsv
    steps 10,0,0{,,} 10,0,900 | tr ' ' '\t' >few.tsv
    steps 10,0,0{,,,} 10,0,900{,} | tr ' ' '\t' >two.tsv
    steps 5,5,0{,,,} 5,5,900 | tr ' ' '\t' >hidden.tsv
    steps 5,5,0{,,,} 900,5,0 | tr ' ' '\t' >evaluation.tsv
    verdict compute-bound one.tsv
    verdict compile-bound few.tsv
    verdict compile-bound two.tsv
    verdict input-bound hidden.tsv
    verdict input-bound evaluation.tsv
}

@test "a gap is blamed only on an event that fills half of it" {
    for length in 400 600; do
        mkspace "$length.xplane.pb" <<END
plane /host:CPU
line 1 python
event load 100 $length
plane /device:GPU:0
line 1 stream
repeat 2 1010 k 0 10
END
    done
    prints 'xstep --gaps --no-header -c gap_ns,host_event 400.xplane.pb 600.xplane.pb' <<<$'1000|\n1000|load'
}

@test "a plugin's device gives its kernels, without the host's calls or the profiler's overhead" {
    for plane in /device:CUSTOM:0 /device:XPU:1 '/device:GPU:0 (DirectML) - Adapter'; do
        mkspace c.xplane.pb <<END
plane /host:CPU
line 1 python
event dense:MatMul 0 5
plane '$plane'
line 1 'XPU queue/0'
event matmul 10 900
event transfer 910 20 'Memory transfered bytes=64'
line 2 'Host Runtime Call/0'
event zeCommandListAppendLaunchKernel 5 3
line 3 'CUPTI overhead'
event Instrumentation 0 7
event relu 940 30 kernel_details=regs:8
END
        prints 'xkernels --no-header -c self_ns,name c.xplane.pb' <<<$'900|matmul\n30|relu'
        prints 'xkernels --on copies --no-header -c self_ns,bytes c.xplane.pb' <<<'20|64'
    done
}

@test "a rank without a device is left out beside one that has it, in any order and form" {
    async_gpus gpu.xplane.pb a 250
    cp "$STEPS/jax-markers.xplane.pb" cpu.xplane.pb
    for report in xkernels 'xstep --summary'; do
        for name in gpu cpu; do
            ${report% *} -o $name.pb $name.xplane.pb
            ${report% *} -o $name.tsv $name.xplane.pb
        done
        for form in xplane.pb pb tsv; do
            same "$report gpu.$form" "$report gpu.$form cpu.$form"
            same "$report gpu.$form" "$report cpu.$form gpu.$form"
            exits 0 "$report cpu.$form gpu.$form" 'left out the hosts that have no device'
        done
    done
}

@test "xhlo does not know the time of instructions whose kernels do not tell them" {
    shape='shape { type: 11 dimensions: 8 }'
    module f.hlo <<END
computations { name: 'main' id: 1 root: 1
    instructions { name: 'x' opcode: 'parameter' id: 1 $shape }
    instructions { name: 'gemm.1' opcode: 'custom-call' id: 2 operands: 1 $shape }
    instructions { name: 'tanh.1' opcode: 'tanh' id: 3 operands: 1 $shape } }
END
    mkspace c.xplane.pb <<'END'
plane /device:GPU:0
line 1 stream
event library_kernel 0 30 hlo_op=command_buffer hlo_module=jit_f program_id=1
event tanh_1 30 10 hlo_op=command_buffer hlo_module=jit_f program_id=1
plane /host:metadata
module jit_f(1) f.hlo
END
    prints 'xhlo --instructions --no-header -c self_ns,count,name c.xplane.pb' <<<$'10|1|tanh.1\n||gemm.1\n0|0|x'
    prints 'xspace-cat --check --no-header -c finding c.xplane.pb' <<<'75.00% of kernel time is in command_buffer, and no instruction explains it'
}

@test "the analysis that common/README.md shows can be added as it says" {
    awk '/^```c$/ { inside = 1; next } /^```/ { inside = 0 } inside' "$TESTS/../common/README.md" | diff - "$TESTS/waits.c"
    async_gpus a.xplane.pb a 250
    prints "'$BUILD/tests/xkernels_with_waits' --on waits a.xplane.pb" <<<$'count\n4'
}

@test "work counts for steps whose launches or frames are missing, and frames without work do not" {
    mkspace gpu.xplane.pb <<'END'
plane /host:CPU
line 1 python
repeat 3 100 train 0 90 step_num={i}
repeat 3 100 k 1 1 correlation_id=1{i}
plane /device:GPU:0
line 1 stream
repeat 5 100 k 10 50 correlation_id=1{i}
END
    prints 'xkernels --no-header -c runs gpu.xplane.pb' <<<5
    for counts in '3 5 5' '5 3 3'; do
        read -r frames ops runs <<<"$counts"
        mkspace tpu.xplane.pb <<<"plane /device:TPU:0
line 1 Steps
repeat $frames 100 {i} 0 100
line 2 'XLA Ops'
repeat $ops 100 fusion 10 50"
        prints 'xkernels --no-header -c runs tpu.xplane.pb' <<<"$runs"
        prints 'xstep --no-header -c partial tpu.xplane.pb | grep -c no' <<<3
    done
}

@test "kernels that name no launch go to their markers by time" {
    mkspace c.xplane.pb <<<$'plane /device:CUSTOM:0\nline 1 queue\nrepeat 3 100 k 10 50\nplane /host:CPU\nline 1 t\nrepeat 3 100 train 0 90 step_num={i}'
    prints 'xstep --no-header -c step_ns,device_compute_ns c.xplane.pb | uniq -c' <<<'      3 90|50'
}

@test "selected steps of a queue keep their markers" {
    prints "xstep --select 2-4 $PLANTED/async.xplane.pb.zst | xstep --no-header -c name" <<<$'train 2\ntrain 3\ntrain 4'
}
