#!/usr/bin/env bats
load helpers

# kernels STATS... builds a.xplane.pb, with a kernel of 10 ns for each argument.
kernels() {
    printf '%s\n' 'plane /device:GPU:0' 'line 1 Stream' "${@/#/event }" | mkspace a.xplane.pb
}

# module FILE NAME INSTRUCTION... builds an HloProto whose instructions take an f32[8] parameter.
module() {
    local shape='shape { type: 11 dimensions: 8 }' id=1 body='' instruction
    for instruction in "${@:3}"; do
        body+="instructions { id: $((++id)) operands: 1 $shape $instruction }"
    done
    protoc -I"$TESTS/.." --encode=by_hand.Proto tests/fixtures/hlo_by_hand.proto >"$1" <<END
module { name: '$2' computations { name: 'main' root: $id
    instructions { name: 'x' opcode: 'parameter' id: 1 $shape } $body } }
END
}

@test "GPU kernels: every default column, without copies, derived lines or launches" {
    sample gpu
    prints 'xkernels gpu.xplane.pb' <<'END'
self_ns|share_pct|count|total_ns|mean_ns|min_ns|max_ns|name|op_name|hlo_op|category|program|grid|block|registers|static_shared_bytes|dynamic_shared_bytes|occupancy_pct|tensor_core|tensor_core_eligible|flops|bytes|runs|capture_ns|executions|per|hosts|devices|lost
6000|82.19|2|6000|3000|3000|3000|ampere_h16816gemm|net/dense/MatMul||MatMul||8,4,1|128,1,1|64|1024|2048|37.50|yes|yes|||2|7300.5|2|step|1|1|no
1200.5|16.44|2|1200.5|600.25|500|700.5|relu|net/dense/Relu||Relu||2,1,1|256,1,1|16|0|0|100.00|no|no|||2|7300.5|2|step|1|1|no
100|1.37|1|100|100|100|100|mystery|||||1,1,1|1,1,1|8||||no|no|||2|7300.5|1|step|1|1|no
END
    same 'xkernels gpu.xplane.pb' 'xspace-cat gpu.xplane.pb | xkernels | xkernels -O pb | xkernels -O csv | xkernels'
}

@test "every form of launch parameters" {
    kernels \
        "a 0 1 'kernel_details=regs:32 shm:48 grid:1,2,3 block:4,5,6' 'level 0=old/Conv2D:Conv2D'" \
        "b 0 1 'kernel_details=registers_per_thread:9\x0astatic_shared_memory_usage:1\x0adynamic_shared_memory_usage:2\x0agrid_x:3\x0agrid_y:4\x0agrid_z:5\x0ablock_x:6\x0ablock_y:7\x0ablock_z:8'" \
        "c 0 1 'kernel_details= grid:8,8,4 block:256,1,1 private_mem:0 group_mem:33792 occ_pct:0'" \
        "d 0 1 'kernel_details=regs:2191500840 static_shared:32462 dynamic_shared:0 grid:9,1,1 block:1,1'"
    prints 'xkernels -c name,op_name,grid,block,registers,static_shared_bytes,dynamic_shared_bytes,occupancy_pct --no-header a.xplane.pb' <<'END'
a|old/Conv2D|1,2,3|4,5,6|32|48||
b||3,4,5|6,7,8|9|1|2|
c||8,8,4|256,1,1||33792||
d||9,1,1|||||
END
}

@test "Tensor Core kernels of every family" {
    local yes=(volta_s884gemm nvjet_tst_128x256 cutlass_80_tensorop_bf16_s16 gemm_fusion_dot_1
        cudnn_generated_fort_native_sdpa_sm90 flash_fwd_kernel Cijk_Ailk_MT256x128_MI16x16x16x1)
    local no=(Cijk_Ailk_MT64x64_MIAV0 sm80_xmma_gemm_f32f32_ffma_aligna4 loop_add_fusion)
    local all=("${yes[@]}" "${no[@]}" triton_softmax)
    kernels "${all[@]/%/ 0 1 kernel_details=regs:1}"
    xkernels -c tensor_core,name --no-header a.xplane.pb | sort >got
    { printf 'yes\t%s\n' "${yes[@]}" && printf 'no\t%s\n' "${no[@]}" && printf 'unknown\ttriton_softmax\n'; } |
        sort | diff - got
}

@test "eligibility goes by the op's type or equation" {
    k='0 1 kernel_details=regs:1'
    kernels "a $k tf_op=MatMul_1:MatMul" "b $k tf_op=jit(f)/dot_general:" "c $k tf_op=e:Einsum equation=ab,bc->ac" \
        "d $k tf_op=e:Einsum equation=ab->ba" "e $k tf_op=BatchMatMul/Shape:Shape" "f $k tf_op=c/Relu:_FusedConv2D"
    prints 'xkernels -c tensor_core_eligible --no-header a.xplane.pb | xargs' <<<'yes yes yes no no yes'
}

@test "--by regroups, and adds Tensor Core time" {
    k='0 10 kernel_details=regs:1 tf_op=m:MatMul'
    kernels "h884gemm $k" "h884gemm $k" "convert $k"
    prints 'xkernels --by op a.xplane.pb' <<'END'
self_ns|share_pct|count|total_ns|mean_ns|min_ns|max_ns|tensor_core_ns|op_name|tensor_core_eligible|flops|bytes|runs|capture_ns|executions|per|hosts|devices|lost
30|100.00|3|30|10|10|10|20|m|yes||||30|3||1|1|no
END
    same 'xkernels --by op a.xplane.pb' 'xkernels a.xplane.pb | xkernels --by op | xkernels'
    sample gpu
    prints 'xkernels --by host,device -c count,host,device a.xplane.pb gpu.xplane.pb' <<'END'
count|host|device
5|gpu0|/device:GPU:0
3|a|/device:GPU:0
END
    exits 1 'xkernels a.xplane.pb | xkernels --by host' 'do not tell the host'
}

@test "--topk and --sort apply after adding up, and shares survive" {
    sample gpu
    prints 'xkernels --sort min_ns:asc --topk 2 -c name,share_pct,capture_ns gpu.xplane.pb' <<'END'
name|share_pct|capture_ns
mystery|1.37|7300.5
relu|16.44|7300.5
END
}

@test "percentiles are within 1%, and unknown from text" {
    mapfile -t events < <(seq 1000 | sed 's/.*/k 0 &000 kernel_details=regs:1/')
    kernels "${events[@]}"
    xkernels -c p50_ns,p99_ns --no-header a.xplane.pb |
        awk '{ exit !($1 > 495000 && $1 < 505000 && $2 > 980100 && $2 < 999900) }'
    prints 'xkernels -c +p50_ns a.xplane.pb | xkernels -c count,p50_ns --no-header' <<<'1000|'
}

@test "--on copies gives bytes and bandwidth" {
    kernels "MemcpyHToD 0 1000 memcpy_details=num_bytes:1000" "MemcpyHToD 0 1000 memcpy_details=size:5000" \
        "Memset 0 10 memset_details=num_bytes:8" "k 0 1 kernel_details=regs:1"
    prints 'xkernels --on copies -c name,category,count,bytes,bytes_per_s a.xplane.pb' <<'END'
name|category|count|bytes|bytes_per_s
MemcpyHToD|MemcpyH2D|2|6000|3000000000
Memset|Memset|1|8|800000000
END
}

@test "TPU ops use the device's clock, nest, and carry their costs" {
    sample tpu
    prints 'xkernels -c self_ns,total_ns,name,op_name,category,program,flops,runs tpu.xplane.pb' <<'END'
self_ns|total_ns|name|op_name|category|program|flops|runs
500|500|fusion.2|jit(step)/layer1/dot_general|convolution fusion|jit_step(18446744073709551615)|10000000|1
400|400|fusion.1|jit(step)/layer0/dot_general|convolution fusion|jit_step(18446744073709551615)|10000000|1
100|100|copy.3||data formatting|jit_step(18446744073709551615)|0|1
100|1000|while.1||while|jit_step(18446744073709551615)||1
END
}

@test "host ops nest by containment, in any order, and instants take no time" {
    mkspace a.xplane.pb <<'END'
plane /host:CPU
line 1 thread
event last:Add 60 40
event ExecutorState::Process 5 90
event MemoryAllocation 30 0 tf_op=first:Mul
event first:Mul 10 30
line 2 other
event first:Mul 0 7
line 1 thread
event outer:While 0 100
END
    prints 'xkernels -c self_ns,total_ns,count,name,category --no-header a.xplane.pb' <<'END'
40|40|1|last|Add
37|37|2|first|Mul
30|100|1|outer|While
END
}

@test "aggregated events count as many, and never nest" {
    mkspace a.xplane.pb <<'END'
plane /device:TPU:0 total_profile_duration_ps=1000000
line 3 "XLA Ops"
total while 2 500 self_duration_ps=200000 min_duration_ps=240000
total add 30 300
END
    prints 'xkernels -c self_ns,count,total_ns,min_ns,max_ns,p50_ns --no-header a.xplane.pb' <<<$'300|30|300|||\n200|2|500|240||'
    prints 'xopprof -c time_ns,name a.xplane.pb | grep IDLE' <<<'500|IDLE'
}

@test "host time never stands in for missing device time" {
    mkspace a.xplane.pb <<<$'plane /host:CPU\nline 1 t\nevent a:Add 0 5\nplane /device:GPU:0'
    exits 4 'xkernels -c name a.xplane.pb >header' '--on host'
    prints 'cat header' <<<name
    exits 4 'xkernels a.xplane.pb | xopprof' 'no rows'
    prints 'xkernels --on host -c name --no-header a.xplane.pb' <<<a
}

@test "an op of several kernels is costed once per execution" {
    module m.pb m "name: 'two' opcode: 'negate'" "name: 'twice' opcode: 'abs'" "name: 'one' opcode: 'abs'"
    k='kernel_details=regs:1 hlo_module=m program_id=4 hlo_op'
    mkspace a.xplane.pb <<END
plane /device:GPU:0
line 1 Stream
repeat 3 100 main 0 20 $k=two
repeat 3 100 helper 20 5 $k=two
repeat 6 50 stage 30 2 $k=twice
repeat 3 100 last 90 1 $k=outer::one
plane /host:metadata
module m(4) m.pb
END
    prints 'xkernels -c name,hlo_op,flops,bytes,runs --no-header a.xplane.pb' <<'END'
main|two|24|192|3
helper|two|0|0|3
stage|twice|24|192|3
last|one|24|192|3
END
}

@test "command buffers: the op comes from the kernel's name, unless that is ambiguous" {
    module m.pb m "name: 'fusion.1' opcode: 'negate' metadata { op_name: 'a/neg' }" "name: 'both' opcode: 'abs'" \
        "name: 'first' opcode: 'abs'" "name: 'second' opcode: 'abs' metadata { deduplicated_name: 'first' }" \
        "name: 'only.2' opcode: 'abs'"
    module n.pb n "name: 'both' opcode: 'abs'"
    k='kernel_details=regs:1'
    cat >text <<END
plane /host:metadata
module m(4) m.pb
module n(5) n.pb
plane /device:GPU:0
line 1 Stream
event fusion_1.kd 0 9 $k hlo_module=m program_id=4 hlo_op=command_buffer_2
event first 0 8 $k hlo_module=m program_id=4
event only_2 0 7 $k
event both 0 6 $k
END
    mkspace a.xplane.pb <text
    prints 'xkernels -c name,hlo_op,op_name,program,flops --no-header a.xplane.pb' <<'END'
fusion_1.kd|fusion.1|a/neg|m(4)|8
first|||m(4)|8
only_2|only.2||m(4)|8
both||||
END
    echo "event other 0 5 $k hlo_module=lost program_id=6" | cat text - | mkspace b.xplane.pb
    prints 'xkernels -c name,program b.xplane.pb | grep only' <<<'only_2|'
}

@test "a module of the same id but another name, or of another host, is not joined" {
    module m.pb m "name: 'op' opcode: 'negate'"
    event='plane /device:GPU:0
line 1 Stream
event k 0 9 kernel_details=regs:1 program_id=4 hlo_op=op hlo_module'
    mkspace wrong.xplane.pb <<<"$event=other"$'\nplane /host:metadata\nmodule m(4) m.pb'
    mkspace missing.xplane.pb <<<"$event=m"
    prints 'xkernels -c self_ns,program,flops --no-header wrong.xplane.pb missing.xplane.pb' <<<$'9|m(4)|\n9|other(4)|'
    cp m.pb 'm(4).hlo_proto.pb'
    prints 'xkernels -c flops --no-header missing.xplane.pb ./*.hlo_proto.pb' <<<8
}

@test "a damaged module loses no time" {
    printf '\n\005\032\003\022\001\377' >bad.pb
    mkspace a.xplane.pb <<'END'
plane /device:GPU:0
line 1 Stream
event k 0 9 kernel_details=regs:1 program_id=4 hlo_op=op hlo_module=m
plane /host:metadata
module m(4) bad.pb
END
    exits 0 'xkernels -c self_ns,hlo_op --no-header a.xplane.pb >rows' 'no op is joined to module m'
    prints 'cat rows' <<<'9|op'
}

@test "XLA:CPU thunks of a recording get their op, source and costs" {
    xkernels -c category,op_name,source,flops,runs "$FIXTURES/jax/mlp.xplane.pb.zst" >rows
    grep -E $'^dot\tjit.mlp./.*\t.*record.py:[0-9]+\t[1-9][0-9]*\t[1-9]$' rows
}

@test "ties go by the key, whichever columns are shown" {
    mkspace c.xplane.pb <<'EOF'
plane /device:GPU:0
line 1 Stream
event k 0 5 kernel_details=regs:1 tf_op=z:Mul
plane /device:GPU:1
line 1 Stream
event k 0 5 kernel_details=regs:1 tf_op=a:Mul
EOF
    prints 'xkernels c.xplane.pb --by name,device --topk 1 -c device --no-header' <<</device:GPU:0
    prints 'xkernels c.xplane.pb --by name,device --topk 1 -c device,op_name --no-header' <<<'/device:GPU:0|z'
}

@test "a count that saved rows leave unknown stays so when a capture adds to the row" {
    mkspace c.xplane.pb <<<$'plane /host:CPU\nline 1 main\nrepeat 3 100 op:Add 10 50'
    xkernels c.xplane.pb -c self_ns,name,op_name,category >saved.tsv
    prints 'xkernels --by name saved.tsv c.xplane.pb -c self_ns,count,total_ns --no-header' <<<'300||'
}

@test "a group is one row, whether or not its key is also the name of one of its kernels" {
    mkspace c.xplane.pb <<'END'
plane /device:GPU:0
line 1 'Stream #1'
event gemm 0 10 kernel_details=regs:8 hlo_op=gemm
event reduce 20 5 kernel_details=regs:8 hlo_op=gemm
END
    prints 'xkernels c.xplane.pb --no-header --by hlo_op -c hlo_op,count,self_ns' <<<'gemm|2|15'
}
