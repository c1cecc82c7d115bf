#!/usr/bin/env bats
load helpers

# Every node's time is its own plus its children's.
adds_up() {
    xopprof -c depth,time_ns,self_ns --no-header "$@" | awk '
        { at[$1] = NR; rest[NR] = $2 - $3; if ($1) rest[at[$1 - 1]] -= $2 }
        END { for (n in rest) if (rest[n] > 0.0005 || rest[n] < -0.0005) exit 1; exit NR < 2 }'
}

@test "all device time is in the tree, and overlap does not hide idle" {
    sample gpu
    prints 'xopprof --by category -c time_ns,share_pct,count,depth,kind,name gpu.xplane.pb' <<'END'
time_ns|share_pct|count|depth|kind|name
14700.5|103.52|6|0|root|total
6400|45.07|0|1|idle|IDLE
6000|42.25|2|1|category|MatMul
6000|42.25|2|2|op|net/dense/MatMul/ampere_h16816gemm
1200.5|8.45|2|1|category|Relu
1200.5|8.45|2|2|op|net/dense/Relu/relu
1000|7.04|1|1|category|MemcpyH2D
1000|7.04|1|2|op|MemcpyH2D
100|0.70|1|1|category|unattributed
100|0.70|1|2|op|mystery
END
    prints 'xopprof --no-idle --depth 0 -c time_ns,self_ns,share_pct --no-header gpu.xplane.pb' <<<'8300.5|8300.5|100.00'
}

@test "a TPU tree has duplicates, a loop's own time, costs and utilization" {
    sample tpu
    prints 'xopprof -c time_ns,children,kind,name,flops,bytes,flops_util_pct,bandwidth_util_pct tpu.xplane.pb' <<'END'
time_ns|children|kind|name|flops|bytes|flops_util_pct|bandwidth_util_pct
1600|2|root|total|20000000|650000|12.50|28.13
1100|3|program|jit_step(18446744073709551615)|20000000|650000|18.18|40.91
900|1|category|convolution fusion|20000000|600000|22.22|44.44
900|2|duplicates|fusion.2 and its duplicate(s)|20000000|600000|22.22|44.44
500|0|op|fusion.2|10000000|300000|20.00|60.00
400|0|op|fusion.1|10000000|300000|25.00|25.00
100|1|category|data formatting|0|50000|0.00|50.00
100|0|op|copy.3|0|50000|0.00|50.00
100|1|category|while||||
100|0|op|while.1||||
500|0|idle|IDLE||||
END
}

@test "peaks come from the capture or the command line, and the terminal shows them" {
    sample tpu
    prints 'xopprof --peak-flops 10T --peak-bandwidth 2e12 --depth 0 -c flops_util_pct,bandwidth_util_pct --no-header tpu.xplane.pb' <<<'125.00|14.06'
    xopprof -O table --peak-bandwidth 3.35TB/s tpu.xplane.pb | grep '100 TFLOP/s, and MEMORY of 3.35 TB/s'
    exits 2 'xopprof --peak-flops fast tpu.xplane.pb' 'not a rate'
}

@test "an asynchronous op has no utilization, as its work is done while others run" {
    sed 's/data formatting/copy-start/' "$FIXTURES/tpu.txt" | mkspace a.xplane.pb
    prints 'xopprof -c name,bytes,bandwidth_util_pct a.xplane.pb | grep copy' <<<$'copy-start|50000|\ncopy.3|50000|'
}

@test "--by scope and --by source" {
    sample tpu
    prints 'xopprof --by scope --no-idle --depth 2 -c time_ns,kind,path --no-header tpu.xplane.pb' <<'END'
1100|root|total
900|scope|total;jit(step)
500|scope|total;jit(step);layer1
400|scope|total;jit(step);layer0
200|scope|total;(no scope)
100|op|total;(no scope);copy.3
100|op|total;(no scope);while.1
END
    prints 'xopprof --by source --no-idle --depth 1 -c time_ns,name --no-header tpu.xplane.pb' <<<$'1100|total\n900|model.py:10\n200|(no source)'
    same 'xopprof --by source --no-idle -c time_ns,depth tpu.xplane.pb' \
        'xkernels -c +source tpu.xplane.pb | xopprof --by source -c time_ns,depth'
}

@test "a category keeps its 100 slowest, and the rest become one node" {
    { echo $'plane /host:CPU\nline 1 t' && seq 130 | awk '{ print "event op" $1 ":Add", $1 * 1000, $1 }'; } | mkspace a.xplane.pb
    xopprof --no-idle -c kind,time_ns,children a.xplane.pb >tree
    [ "$(grep -c ^op tree)" -eq 100 ]
    prints 'grep -e ^other -e ^category tree' <<<$'category|8515|130\nother|465|0'
    prints 'xopprof --topk 1 --by category --no-idle --sort name -c name --no-header a.xplane.pb' <<<$'total\nAdd\n(other)\nop130'
    adds_up --topk 7 a.xplane.pb
}

@test "from kernel rows the root is all kernels, and what was cut is one node" {
    sample gpu
    expected=$'7300.5|100.00|root|kernels\n6000|82.19|program|(no program)\n1300.5|17.81|other|(other)'
    tree='xopprof --depth 1 -c time_ns,share_pct,kind,name --no-header'
    prints "xkernels --topk 1 gpu.xplane.pb | $tree" <<<"$expected"
    prints "xkernels --topk 1 -O pb gpu.xplane.pb | $tree" <<<"$expected"
    prints "xkernels gpu.xplane.pb | grep gemm | $tree" <<<"$expected"
}

@test "rows that were grouped by category end at their category" {
    sample tpu
    prints 'xkernels --by category tpu.xplane.pb | xopprof --by category -c self_ns,kind --no-header' <<<$'0|root\n900|category\n100|category\n100|category'
}

@test "time outside a selection is not idle, and after picking events nothing is" {
    sample gpu
    prints 'xspace-cat --from 4us --to 7us gpu.xplane.pb | xopprof -c time_ns,kind | grep idle' <<<'1500|idle'
    xspace-cat --event relu gpu.xplane.pb | xopprof -c kind >kinds
    run ! grep idle kinds
}

@test "recorded programs add up in every grouping, with fused instructions" {
    for name in transformer scan sharded; do
        for by in program category scope source; do
            adds_up --by "$by" "$FIXTURES/jax/$name.xplane.pb.zst"
        done
    done
    xopprof -c kind,time_ns,flops "$FIXTURES/jax/transformer.xplane.pb.zst" | grep -E $'^fused\t0\t[1-9]' >/dev/null
}

@test "the tree's flops are the program's, as XLA counts them" {
    capture=$FIXTURES/jax/transformer.xplane.pb.zst
    same "xopprof -c flops,runs,kind,name '$capture' | awk '\$3 == \"program\" && /transformer/ { print \$1 / \$2 }'" \
        "awk '\$1 == \"transformer\" { print \$2 + 0 }' '$FIXTURES/jax/analysis.tsv'"
}

@test "-O folded" {
    mkspace a.xplane.pb <<<$'plane /device:GPU:0\nline 1 s\nevent "a;b 12" 0 7 kernel_details=regs:1\nevent c 10 2 kernel_details=regs:1'
    prints 'xopprof --by category -O folded a.xplane.pb' <<'END'
total;unattributed;a:b_12 7
total;unattributed;c 2
total;IDLE 3
END
}

@test "-O op-profile has both trees, with and without idle" {
    sample tpu
    xopprof -O op-profile tpu.xplane.pb | protoc --decode_raw >profile
    prints "grep -A1 '^[0-9]' profile | grep '\"'" <<'END'
  1: "by_category"
  1: "by_program"
  1: "by_category"
  1: "by_program"
5: "TPU"
END
    [ "$(grep -c '"IDLE"' profile)" -eq 2 ]
    grep -q '11: 0x41386a0000000000' profile # the root's raw_time: 1600000.0
}

@test "pprof reads -O pprof" {
    command -v go >/dev/null || skip "needs Go, for its pprof"
    sample tpu
    xopprof -o ops.pprof tpu.xplane.pb
    HOME=$PWD go tool pprof -symbolize=none -top -unit=ns ops.pprof >top
    grep -E '^ +500ns .* fusion.2$' top
    grep -E '^ +0 .* 900ns .* convolution fusion$' top
    grep 'of 1600ns total' top
    HOME=$PWD go tool pprof -symbolize=none -sample_index=flops -lines -top ops.pprof | grep -E '10000000 .*fusion.1 model.py:10'
}

@test "the flame graph zooms, searches and keeps names inert in a browser" {
    command -v chromium >/dev/null || skip "needs Chromium"
    name='</text><script>document.title=1</script>]]>&'
    mkspace a.xplane.pb <<<"plane /device:GPU:0"$'\nline 1 s\n'"event $name 0 30 kernel_details=regs:1"$'\nevent small 30 10 kernel_details=regs:1'
    xopprof -o graph.svg a.xplane.pb
    # Appends a user: it clicks the small frame, searches, and reports what it sees.
    sed '$d' graph.svg >driven.svg
    cat >>driven.svg <<'END'
<text id="result"/><script>
frames.at(-1).box.dispatchEvent(new MouseEvent('click'));
frames.at(-1).box.dispatchEvent(new MouseEvent('mouseover'));
search('SMALL');
byId('result').textContent = ['seen', frames.at(-1).box.getAttribute('width'),
    frames.at(-2).box.style.display, byId('matched').textContent, byId('details').textContent,
    document.querySelectorAll('script').length, frames.at(-2).name.length].join('/');
</script></svg>
END
    HOME=$PWD chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
        --user-data-dir="$PWD/profile" --dump-dom "file://$PWD/driven.svg" 2>/dev/null >page
    grep -F "seen/100%/none/25.0% matches SMALL/small  |  10.0 ns, 25.00%, 1 call/2/${#name}" page
}
