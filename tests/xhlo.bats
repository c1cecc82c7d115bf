#!/usr/bin/env bats
# shellcheck disable=SC2016  # pipelines are expanded by the shell that runs them
load helpers

export JAX=$FIXTURES/jax
RECORDED=(mlp cnn transformer scan sharded)
F32='shape { type: 11 dimensions: 8 }'

# mkhlo FILE < TEXT builds an HloProto from the text format of fixtures/hlo_by_hand.proto.
mkhlo() {
    protoc -I"$TESTS/.." --encode=by_hand.Proto tests/fixtures/hlo_by_hand.proto >"$1"
}

# A module NAME in which `sum` = OPCODE(x, x) and `last` = negate(sum); MORE goes into `sum`.
small_module() {
    echo "module { name: '$1' id: 7 computations { name: 'main' root: 3
        instructions { name: 'x' opcode: 'parameter' id: 1 $F32 }
        instructions { name: 'sum' opcode: '${2-add}' id: 2 operands: [1, 1] $F32 ${3-} }
        instructions { name: 'last' opcode: 'negate' id: 3 operands: 2 $F32 } } }"
}

# gpu_capture FILE HLO_FILE NS: program f(7) runs twice, and each `sum` takes two kernels of NS.
gpu_capture() {
    local op="program_id=7 hlo_module=f kernel_details=regs:1 hlo_op"
    mkspace "$1" <<EOF
plane /device:GPU:0
line 1 Stream
repeat 2 1000 first 0 $3 $op=sum
repeat 2 1000 second 200 $3 $op=sum
repeat 2 1000 last 400 5 $op=last
plane /host:metadata
${2:+module f(7) $2}
EOF
}

# Lines in any order, without the module's heading.
sorted_text() {
    tail -n +2 | sort
}

@test "the text of recorded programs is XLA's" {
    for name in "${RECORDED[@]}"; do
        zstd -dc "$JAX/$name.hlo.txt.zst" >want
        xhlo "$JAX/$name.xplane.pb.zst" --module "$name" --text >got
        diff <(sorted_text <want) <(sorted_text <got)
        diff <(sed -n '/^ENTRY/,/^}/p' want) <(sed -n '/^ENTRY/,/^}/p' got)
    done
}

@test "the text of all kinds of attribute and constant is XLA's" {
    for name in opcodes gpu; do
        xhlo "$JAX/$name.hlo_proto.pb.zst" --text >got
        diff <(zstd -dc "$JAX/$name.hlo.txt.zst" | sort) <(sort got)
    done
}

@test "costs and memory of recorded programs are XLA's" {
    for name in "${RECORDED[@]}"; do
        capture=$JAX/$name.xplane.pb.zst
        costs=$(xhlo "$capture" --module "$name" --instructions -c flops,bytes,computation |
            awk '$3 ~ /^main/ { flops += $1; bytes += $2 } END { print flops "\t" bytes }')
        parameters=$(xhlo "$capture" --module "$name" --memory -c bytes,kind |
            awk '$2 == "parameter" { sum += $1 } END { print sum }')
        grep "^$name	$costs	$parameters$" "$JAX/analysis.tsv"
    done
}

@test "each kind of op is costed as XLA costs it" {
    xhlo "$JAX/opcodes.hlo_proto.pb.zst" --instructions -c name,flops,bytes,category >rows
    prints 'grep -E "^(branch|copied|dilated|factor|mapped|moved|picked|placed|precise|relabelled|solved|sorted|spectrum|summing|unpooled|whole)	" rows' <<EOF
branch|1024|768|conditional
copied|0|280|copy-done
dilated|320|800|convolution base-dilated window-dilated
factor|170|256|cholesky
mapped|64|768|non-fusion elementwise
moved|0|512|data formatting
picked|0|96|gather
placed|64|800|scatter
precise|0|512|non-fusion elementwise
relabelled|0|0|data formatting
solved|1024|640|triangular-solve
sorted|384|512|sort
spectrum|4608|576|fft
summing|64|512|all-reduce-start
unpooled|64|580|select-and-scatter
whole|15|516|reduce-window
EOF
}

@test "GPU library calls are costed without their workspace, and others are unknown" {
    xhlo "$JAX/gpu.hlo_proto.pb.zst" --instructions -c name,flops,bytes,opcode >rows
    prints 'grep -E "call$|^triton" rows | cut -f1-3' <<EOF
attention|$((2 * 2 * 4 * 16 * 32 * (8 + 8)))|12288
attention_back|$((4 * 2 * 4 * 16 * 32 * (8 + 8)))|22528
caller||
foreign||
forward|$((2 * 2 * 3 * 3 * 4 * 3 * 3 * 3))|1128
gemm|$((2 * 64 * 16 * 32))|7168
lt|$((2 * 32 * 32 * 64))|10240
to_filter|3888|1128
to_input|3888|1128
triton|65536|7168
unconfigured||7168
EOF
}

@test "an unknown opcode and a cost that overflows are unknown" {
    small_module f quantum-leap | mkhlo new.pb
    prints 'xhlo new.pb --instructions -c name,flops,bytes | grep sum' <<<'sum||'
    F32='shape { type: 11 dimensions: [4000000000, 4000000000] }' small_module f | mkhlo huge.pb
    prints 'xhlo huge.pb --instructions -c name,flops,bytes | grep sum' <<<'sum||'
}

@test "recorded programs have their runs, times, op names and source lines" {
    prints 'xhlo "$JAX/mlp.xplane.pb.zst" --module mlp -c runs' <<<$'runs\n3'
    prints 'xhlo "$JAX/sharded.xplane.pb.zst" --module sharded -c runs' <<<$'runs\n3'
    same 'xhlo "$JAX/cnn.xplane.pb.zst" --module cnn -c time_ns --no-header' \
        'xkernels "$JAX/cnn.xplane.pb.zst" --by program -c self_ns --no-header'
    xhlo "$JAX/scan.xplane.pb.zst" --module scan --instructions -c count,op_name,source >rows
    line=$(grep -n 'state @ weights' "$JAX/record.py" | cut -d: -f1)
    grep "^15	jit(scan)/while/body/.*dot_general	.*/record.py:$line$" rows
}

@test "a source line comes from the stack frame, else from the metadata" {
    small_module f add "metadata { source_file: 'old.py' source_line: 3 stack_frame_id: 2 }" >text
    mkhlo without.pb <text
    prints 'xhlo without.pb --instructions -c source | grep py' <<<'old.py:3'
    sed "s/id: 7/& frames { files: ['a.py', 'b.py'] locations { file_id: 2 line: 9 } \
        frames { location_id: 5 } frames { location_id: 1 } }/" text | mkhlo with.pb
    prints 'xhlo with.pb --instructions -c source | grep py' <<<'b.py:9'
}

@test "an op of several kernels counts once per execution, and what never ran is 0" {
    small_module f | mkhlo f.pb
    gpu_capture a.pb f.pb 10
    prints 'xhlo a.pb' <<EOF
program_id|computations|instructions|heap_events|runs|time_ns|share_pct|name
7|1|3|0|2|50|100.00|f(7)
EOF
    prints 'xhlo a.pb --instructions' <<EOF
self_ns|count|total_ns|share_pct|flops|bytes|opcode|name|shape|computation|op_name|source
40|2|40|80.00|8|96|add|sum|f32[8]|main||
10|2|10|20.00|8|64|negate|last|f32[8]|main||
0|0|0|0.00|0|0|parameter|x|f32[8]|main||
EOF
}

@test "what a TPU recorded replaces the model's cost and category" {
    small_module f custom-call | mkhlo f.pb
    mkspace a.pb <<EOF
plane /device:TPU:0
line 1 'XLA Ops'
meta '%sum = f32[8] custom-call' sum program_id=7 symbol_id=1 flops=1000 bytes_accessed=64 hlo_category=mine
repeat 3 100 '%sum = f32[8] custom-call' 0 10
plane /host:metadata
module f(7) f.pb
EOF
    prints 'xhlo a.pb --instructions -c count,flops,bytes,category,name --topk 2 --no-header' <<EOF
3|1000|64|mine|sum
0|8|64|non-fusion elementwise|last
EOF
}

@test "one id on several hosts is one program only if the bytes are the same" {
    small_module f add | mkhlo add.pb
    small_module f multiply | mkhlo multiply.pb
    gpu_capture a.pb add.pb 10
    gpu_capture b.pb multiply.pb 20
    gpu_capture c.pb add.pb 100
    gpu_capture d.pb '' 150
    prints 'xhlo a.pb b.pb c.pb d.pb -c time_ns,runs,host,name 2>&1' <<EOF
xhlo: these programs ran, but their host saved no HLO module: f(7)
time_ns|runs|host|name
460|4|a|f(7)
90|2|b|f(7)#2
EOF
    local top='--instructions -c self_ns,opcode --topk 1 --no-header'
    prints "xhlo a.pb b.pb c.pb d.pb --module 'f(7)' $top" <<<'440|add'
    prints "xhlo a.pb b.pb c.pb d.pb --module 'f(7)#2' $top" <<<'80|multiply'
    exits 2 'xhlo a.pb b.pb --module 7 --text' 'several modules: f\(7\), f\(7\)#2$'
}

@test "--module takes the closest match, and otherwise lists the candidates" {
    mkdir logs
    for label in 'jit_step(1)' 'jit_step_two(2)' 'step3(3)' 'step3(18446744073709551615)'; do
        small_module "${label%(*}" | mkhlo "logs/$label.hlo_proto.pb"
    done
    local names='-c name --no-header'
    prints "xhlo logs --module step $names" <<<'jit_step(1)'
    prints "xhlo logs --module two $names" <<<'jit_step_two(2)'
    prints "xhlo logs --module 3 $names" <<<'step3(3)'
    prints "xhlo logs --module 18446744073709551615 $names" <<<'step3(18446744073709551615)'
    prints "xhlo logs --module jit $names" <<<$'jit_step(1)\njit_step_two(2)'
    exits 2 'xhlo logs --module jit --text' 'several modules: jit_step\(1\), jit_step_two\(2\)$'
    exits 2 'xhlo logs --module other' "no module matches 'other'; there are jit_step\(1\), jit_"
    exits 2 'xhlo logs --memory' 'choose a module with --module: jit_step\(1\), '
}

@test "--sort heap_events breaks ties by name" {
    mkdir logs
    small_module a | mkhlo 'logs/a(3).hlo_proto.pb'
    small_module b | mkhlo 'logs/b(2).hlo_proto.pb'
    { small_module c && echo 'buffers { traces { events {} } traces { events {} } }'; } |
        mkhlo 'logs/c(1).hlo_proto.pb'
    prints 'xhlo logs --sort heap_events -c heap_events,name --no-header' <<<$'2|c(1)\n0|a(3)\n0|b(2)'
    prints 'xhlo logs --module a -c runs,time_ns,name --no-header' <<<'||a(3)'
}

@test "a stream, one thread and --tee change nothing" {
    cp "$JAX/transformer.xplane.pb.zst" in.zst
    for action in '' --text --instructions --memory --dot; do
        local choice="--module transformer $action"
        same "xhlo in.zst $choice" "xspace-cat in.zst | xhlo -j1 $choice"
        same "xhlo in.zst $choice --tee report | xkernels" 'xkernels in.zst'
        same "xhlo in.zst $choice" 'cat report'
    done
}

# with_buffers FILE < TEXT: values 1 to 3 are those of the small module, of 100, 20 and 50 bytes.
with_buffers() {
    {
        small_module f
        echo "buffers {
            values { id: 1 size: 100 defined_at { instruction_id: 1 } }
            values { id: 2 size: 20 defined_at { instruction_name: 'sum' shape_index: 1 } }
            values { id: 3 size: 50 defined_at { instruction_id: 3 } }
            $(cat) }"
    } | mkhlo "$1"
}
BUFFERS='--memory -c bytes,space,peak_bytes,allocated_bytes,kind,name --no-header'
HEAP='allocations { size: 200 assigned { buffer_id: 1 } assigned { buffer_id: 2 offset: 100 }
    assigned { buffer_id: 3 offset: 120 } }'

@test "--memory lists what is live at the peak of the heap trace" {
    with_buffers f.pb <<<"$HEAP traces { events { buffer_id: 2 } events { buffer_id: 1 }
        events { kind: FREE buffer_id: 1 } events { buffer_id: 3 } }"
    prints "xhlo f.pb $BUFFERS" <<<$'100|0|120|200|temporary|x\n20|0|120|200|temporary|sum{1}'
}

@test "shared memory counts once, until its last user frees it, and again when it is reused" {
    with_buffers held.pb <<<"$HEAP traces { events { buffer_id: 1 }
        events { kind: SHARE buffer_id: 2 shared_buffer_id: 1 } events { kind: FREE buffer_id: 1 }
        events { buffer_id: 3 } events { kind: FREE buffer_id: 2 } }"
    prints "xhlo held.pb $BUFFERS" <<<$'100|0|150|200|temporary|x\n50|0|150|200|temporary|last'
    with_buffers again.pb <<<"$HEAP traces { events { buffer_id: 1 } events { kind: FREE buffer_id: 1 }
        events { buffer_id: 3 } events { kind: SHARE buffer_id: 2 shared_buffer_id: 1 } }"
    prints "xhlo again.pb $BUFFERS" <<<$'100|0|150|200|temporary|sum{1}\n50|0|150|200|temporary|last'
}

@test "a buffer that is laid over its slices takes no more room" {
    with_buffers f.pb <<<"allocations { size: 100 assigned { buffer_id: 1 } assigned { buffer_id: 2 }
            assigned { buffer_id: 3 offset: 20 } }
        traces { events { buffer_id: 2 } events { buffer_id: 3 } events { buffer_id: 1 }
            events { kind: FREE buffer_id: 2 } events { kind: FREE buffer_id: 3 } }"
    prints "xhlo f.pb $BUFFERS" <<<'100|0|100|100|temporary|x'
}

@test "without a heap trace allocations count whole, each in its space" {
    with_buffers f.pb <<<"allocations { size: 64 color: 1 assigned { buffer_id: 2 } }
        allocations { size: 128 is_parameter: true assigned { buffer_id: 1 } }
        allocations { size: 50 is_thread_local: true assigned { buffer_id: 3 } }"
    prints "xhlo f.pb $BUFFERS" <<<$'128|0|128|128|parameter|x\n64|1|64|64|temporary|sum{1}'
    xhlo f.pb --memory -O table | grep 'temporary 64 B (whole allocations'
}

@test "a heap trace that makes no sense is refused" {
    with_buffers f.pb <<<"$HEAP traces { events { kind: FREE buffer_id: 1 } }"
    exits 1 'xhlo f.pb --memory' 'f\(7\): a heap trace frees buffer 1, which is not in use'
    with_buffers f.pb <<<"$HEAP traces { events { kind: SHARE buffer_id: 1 shared_buffer_id: 9 } }"
    exits 1 'xhlo f.pb --memory' 'buffer 9, which has no allocation'
}

@test "input without modules or buffers gives a header and status 4" {
    gpu_capture bare.pb '' 10
    exits 4 'xhlo bare.pb >rows' 'ran, but their host saved no HLO module: f\(7\)'
    prints 'cut -f1 rows' <<<program_id
    exits 4 'xhlo bare.pb --text' 'no HLO module'
    exits 4 'xhlo "$JAX/gpu.hlo_proto.pb.zst" --memory >rows' 'without its buffers'
    prints 'cut -f1 rows' <<<bytes
}

@test "--dot colours by time, and --around keeps to the neighbours" {
    small_module f | mkhlo f.pb
    gpu_capture a.pb f.pb 10
    prints 'xhlo a.pb --dot | grep -E "^ +n[0-9]"' <<'EOF'
    n0 [label="x\nparameter f32[8]", tooltip="x"];
    n1 [label="sum\nadd f32[8]\n40.0 ns, 80.0%", fillcolor="0.000 0.700 1", tooltip="sum"];
    n2 [label="last\nnegate f32[8]\n10.0 ns, 20.0%", fillcolor="0.105 0.287 1", tooltip="last"];
  n0 -> n1;
  n0 -> n1;
  n1 -> n2;
EOF
    local names='grep -o "tooltip=\"[a-z_]*" | cut -c10- | xargs'
    prints "xhlo a.pb --around %last --radius 1 | $names" <<<'sum last'
    prints "xhlo a.pb --around x --radius 1 | $names" <<<'x sum'
    prints "xhlo a.pb --around x | $names" <<<'x sum last'
    exits 2 'xhlo a.pb --around other' "f\(7\) has no instruction 'other'"

    cp "$JAX/gpu.hlo_proto.pb.zst" gpu.zst
    prints "xhlo gpu.zst --around triton | $names" <<<'left block right product a b triton'
    prints "xhlo gpu.zst --dot | grep -cE 'tooltip=\"(foreign|product)'" <<<1
}

@test "--extract writes the bytes under safe names that do not clash" {
    small_module '../a b' | mkhlo 1.pb
    small_module '_./A/b' | mkhlo 2.pb
    small_module "$(printf -- '-%.0s' {1..300})" | mkhlo 3.pb
    prints 'xhlo 1.pb 2.pb 3.pb --extract out -c file --no-header' <<EOF
out/_$(printf -- '-%.0s' {1..159})(7).hlo_proto.pb
out/_._a_b(7).hlo_proto.pb
out/_._A_b+2(7).hlo_proto.pb
EOF
    cmp 1.pb out/_._a*
    cmp 2.pb out/_._A*
    prints 'ls -A out | wc -l' <<<3
    exits 1 'xhlo 1.pb --extract missing/out' 'missing/out: No such file'
}

@test "extracted modules read back, and --module extracts one or nothing" {
    cp "$JAX/sharded.xplane.pb.zst" in.zst
    xhlo in.zst --extract all
    same 'xhlo in.zst -c program_id,instructions,name' 'xhlo all -c program_id,instructions,name'
    xhlo in.zst --module sharded --extract one
    cmp one/* all/jit_sharded*
    exits 2 'xhlo in.zst --module other --extract none'
    [ ! -e none ]
}

@test "hostile names stay text in every output" {
    local evil='\033[2J\n\t\"\\N&lt;\377\302\233'
    small_module "$evil" "$evil" "metadata { op_name: '$evil' source_file: '$evil' }
        backend_config: '{\"a\":\"\\033\"}'" | sed "s/'sum'/'\\\\033]0;x\\\\007'/" | mkhlo f.pb
    for action in '' '-O table' --text --instructions '--instructions -O table' --dot '--extract d'; do
        # shellcheck disable=SC2086  # an action may be several words
        xhlo f.pb $action >out
        iconv -f UTF-8 -t UTF-8 out >/dev/null
        run -1 grep -P '[\x00-\x08\x0b-\x1f\x7f-\x9f]' out
    done
    prints 'xhlo f.pb --text | grep -c .' <<<6
    xhlo f.pb --text | grep -F 'op_name="\033[2J\n\t\"\\N&lt;\377\302\233"'
    xhlo f.pb --dot | grep -F 'label="\\x1b[2J\\n\\t\"\\N&amp;lt;\\xff'
}

@test "a backend config may be stored in the module, and is printed with its keys in order" {
    small_module f add 'payload { id: 1 }' |
        sed "s/id: 7/& payloads: ['', '{\"b\":[{\"z\":1,\"y\":\"}\"}],\"a\":2}']/" | mkhlo f.pb
    prints 'xhlo f.pb --text | grep -o "backend_config.*"' <<<'backend_config={"a":2,"b":[{"y":"}","z":1}]}'
}

@test "shardings over a named mesh are printed" {
    small_module f add "sharding { named { mesh { axes { name: 'a' size: 2 } axes { name: 'b' size: 4 } }
        dimensions { axes {} axes { axis: 1 part { first: 1 second: 2 } } is_closed: true }
        dimensions {} unreduced { axis: 1 part { first: 2 second: 2 } } } }" | mkhlo f.pb
    prints 'xhlo f.pb --text | grep -o "sharding.*"' <<EOF
sharding={mesh['a'=2,'b'=4], [{'a', 'b':(1)2}, {?}], unreduced={'b':(2)2}}
EOF
}

# A module in which calls nest N deep, each calling the one below twice.
call_chain() {
    echo "module { name: 'f' entry: $1 computations { instructions { opcode: 'iota' $F32 } }"
    for ((i = 1; i <= $1; i++)); do
        echo "computations { name: 'c$i' id: $i
            instructions { name: 'a$i' opcode: 'call' callees: $((i - 1)) $F32 }
            instructions { name: 'b$i' opcode: 'call' callees: $((i - 1)) id: 1 $F32 } }"
    done
    echo '}'
}

@test "calls may nest 100 deep, and each callee is costed once" {
    call_chain 100 | mkhlo f.pb
    prints 'xhlo f.pb --instructions -c name,flops,bytes | grep -E "^a(11|100)	"' <<EOF
a100|0|
a11|0|$((32 << 10))
EOF
    call_chain 101 | mkhlo f.pb
    exits 1 'xhlo f.pb --text' 'computation c101: instruction a101: calls are nested more than 100 deep'
}

@test "tuples may nest 100 deep" {
    for depth in 100 101; do
        python3 - "$depth" >"$depth.pb" <<EOF
import sys
sys.path.append("$TESTS")
from mkspace import nested, number
shape = number(2, 11)
for _ in range(int(sys.argv[1])):
    shape = number(2, 13) + nested(4, shape)
computation = nested(2, nested(1, b"p") + nested(2, b"parameter") + nested(3, shape))
sys.stdout.buffer.write(nested(1, nested(1, b"f") + nested(3, computation)))
EOF
    done
    xhlo 100.pb --text | grep -E '%p = \({100}f32\[\]\){100} parameter'
    exits 1 'xhlo 101.pb --text' 'tuples are nested more than 100 deep'
}

@test "cycles and dangling references are refused" {
    small_module f call 'callees: 0' | mkhlo f.pb
    exits 1 'xhlo f.pb --instructions' 'instruction sum: it calls computation 0, which does not precede'
    small_module f add 'operands: 3' | mkhlo f.pb
    exits 1 'xhlo f.pb --dot' 'sum has an operand that does not precede it'
    small_module f fusion | mkhlo f.pb
    exits 1 'xhlo f.pb --instructions' 'it fuses nothing'
    small_module f parameter | mkhlo f.pb
    exits 1 'xhlo f.pb --text' 'parameter sum has a wrong number'
    small_module f | sed 's/root: 3/root: 4/' | mkhlo f.pb
    exits 1 'xhlo f.pb --text' 'computation main: it has no root'
}

@test "hosts share a module's join only if their modules are the same" {
    small_module f add "metadata { op_name: 'one' }" | mkhlo one.pb
    small_module f add "metadata { op_name: 'two' }" | mkhlo two.pb
    mkspace a.pb <<'EOF'
plane /device:GPU:0
line 1 Stream
event last 0 5 program_id=7 hlo_module=f kernel_details=regs:1 hlo_op=last
plane /host:metadata
module f(7) one.pb
EOF
    gpu_capture b.pb one.pb 10
    gpu_capture c.pb one.pb 20
    gpu_capture d.pb two.pb 30
    prints 'xkernels a.pb b.pb c.pb d.pb --by host,op -c self_ns,host,op_name --no-header --topk 3' <<'EOF'
120|d|two
80|c|one
40|b|one
EOF
}

@test "a call is not costed beside its callee, also where kernels name no program" {
    mkhlo f.pb <<EOF
module { name: 'f' computations { name: 'body' id: 1 root: 2
        instructions { name: 'p' opcode: 'parameter' id: 1 $F32 }
        instructions { name: 'inner' opcode: 'negate' id: 2 operands: 1 $F32 } }
    computations { name: 'main' root: 4
        instructions { name: 'x' opcode: 'parameter' id: 3 $F32 }
        instructions { name: 'outer' opcode: 'call' id: 4 operands: 3 callees: 1 $F32 } } }
EOF
    mkspace a.pb <<'EOF'
plane /device:GPU:0
line 1 Stream
event outer 0 9 kernel_details=regs:1
event inner 10 5 kernel_details=regs:1
plane /host:metadata
module f(7) f.pb
EOF
    prints 'xkernels a.pb -c hlo_op,flops --no-header' <<<$'outer|\ninner|8'
}

@test "the text of a long module, or of a very long line, is the same on any number of threads" {
    name=$(printf 'x%.0s' {1..2000})
    {
        echo "module { name: 'f' computations { name: 'main' root: 5000"
        echo "instructions { name: '$name' opcode: 'parameter' id: 1 $F32 }"
        seq 2 4999 | sed "s/.*/instructions { name: 'n&' opcode: 'negate' id: & operands: 1 $F32 }/"
        echo "instructions { name: 'all' opcode: 'concatenate' id: 5000 operands: [$(printf '1,%.0s' {1..999})1] $F32 } } }"
    } | mkhlo f.pb
    same 'xhlo f.pb --text -j1' 'xhlo f.pb --text -j5'
    same "xhlo f.pb --text | sed -n 's/^  %n\([0-9]*\) = .*/\1/p'" 'seq 2 4999'
    prints "xhlo f.pb --text | grep ROOT | grep -o '%x' | wc -l" <<<1000
}

@test "a damaged module keeps its row and its time" {
    small_module f | mkhlo f.pb
    head -c -3 f.pb >cut.pb
    gpu_capture a.pb cut.pb 10
    prints 'xhlo a.pb -q -c instructions,time_ns,name --no-header' <<<'|50|f(7)'
    exits 0 'xhlo a.pb' 'malformed'
    exits 1 'xhlo a.pb --text' 'a: f\(7\): the HLO proto is malformed'
    exits 1 'xhlo a.pb --instructions' 'malformed'
}

@test "options that do not go together are refused" {
    exits 2 'xhlo --text --memory' 'only one of'
    exits 2 'xhlo --text --around x' 'only one of'
    exits 2 'xhlo --dot --radius 2' 'needs --around'
    exits 2 'xhlo --text -O pb' 'write no table'
    exits 2 'xhlo --module ""' 'need a value'
}

@test "a saved time that is out of range is refused, even by a view that shows none" {
    PYTHONPATH=$TESTS python3 - >bad.pb <<'END'
import sys
from mkspace import nested, number, varint
records = [
    nested(1, nested(1, b"xspace-records") + number(2, 1)),
    nested(9, nested(1, b"module_state") + nested(2, b"count")),
    nested(10, nested(1, number(1, 1))),  # -1, in zigzag
    nested(11, b""),
]
sys.stdout.buffer.write(b"".join(varint(len(record)) + record for record in records))
END
    exits 1 'xhlo -c name bad.pb' 'column count is out of range'
}
