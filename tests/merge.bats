#!/usr/bin/env bats
# Past one machine: reports of single hosts merge into exactly that of all.
load helpers

# hosts COUNT makes that many captures in logs/, whose kernels take different times.
hosts() {
    mkdir -p logs/run
    PYTHONPATH=$TESTS python3 - "$1" "$FIXTURES/gpu.txt" <<'END'
import sys
from mkspace import build
for host in range(int(sys.argv[1])):
    text = open(sys.argv[2]).read().replace("1000 3000", f"1000 {2000 + 3 * host}")
    open(f"logs/run/h{host:03}.xplane.pb", "wb").write(build(text.replace("mystery", f"k{host % 5}")))
END
}

reports() {
    MAKEFLAGS='' make --no-print-directory -j4 -f "$TESTS/../xspace-cat/xspace.mk" "$@"
}

@test "every report merges exactly, in any number of stages" {
    hosts 3
    sample tpu
    files=(logs/run/* tpu.xplane.pb "$FIXTURES"/jax/{mlp,scan,mlp}.xplane.pb.zst)
    for report in 'xkernels -c +p50_ns,p99_ns' 'xkernels --by device,op' 'xkernels --by host' xopprof \
        'xopprof --by scope' 'xspace-cat --list' 'xspace-cat --check'; do
        for file in "${files[@]}"; do
            $report -O pb "$file"
        done >parts.pb
        same "$report ${files[*]}" "$report parts.pb"
        same "$report ${files[*]}" "$report -O pb parts.pb | $report"
    done
}

@test "hosts of one name are numbered after a merge as in one run" {
    mkspace 1.xplane.pb <<<$'host gpu0\nplane /host:metadata'
    for number in 2 3 4; do
        { sed "s/1000 3000/1000 ${number}000/" "$FIXTURES/gpu.txt" && echo 'warning careful'; } | mkspace $number.xplane.pb
    done
    for report in 'xkernels --by host' 'xkernels --by host,op' xstep 'xstep --by device' 'xspace-cat --list'; do
        { $report -q -O pb 1.xplane.pb || [ $? -eq 4 ]; } >first.pb
        $report -q -O pb 2.xplane.pb 3.xplane.pb >second.pb
        $report -q -O pb 4.xplane.pb >third.pb
        $report [1-4].xplane.pb 2>&1 | grep -v 'found no steps' >whole
        same 'cat whole' "$report first.pb second.pb third.pb 2>&1"
        same 'cat whole' "$report -q -O pb second.pb 4.xplane.pb | $report first.pb - 2>&1"
        same 'cat whole' "xspace-cat -q first.pb second.pb third.pb | $report 2>&1"
    done
}

@test "xhlo's reports merge exactly too" {
    files=("$FIXTURES"/jax/{scan,scan}.xplane.pb.zst)
    for report in xhlo 'xhlo --module scan --instructions' 'xhlo --module scan --memory'; do
        for file in "${files[@]}"; do
            $report -O pb "$file"
        done >parts.pb
        same "$report ${files[*]}" "$report -O pb parts.pb | $report"
    done
    mkspace bare.xplane.pb <<<"host $(xhlo -c host --no-header "${files[0]}" | sed 1q)"$'\nplane /host:CPU'
    exits 4 'xhlo -O pb bare.xplane.pb >bare.pb'
    same "xhlo -c host,name bare.xplane.pb ${files[0]}" "xhlo -O pb ${files[0]} | xhlo -c host,name bare.pb -"
    exits 1 "xhlo -O pb ${files[0]} | xhlo --module scan --instructions" 'write it with --instructions'
}

@test "GNU parallel over 256 hosts" {
    hosts 256
    same 'xkernels -c +p90_ns logs' \
        "xspace-cat --files logs | HOME=$PWD parallel --will-cite -k xkernels -O pb | xkernels -c +p90_ns"
}

@test "xspace.mk over 256 hosts redoes only what changed" {
    hosts 256
    reports >/dev/null
    same 'xkernels logs' 'cat reports/kernels.tsv'
    same 'xopprof logs' 'cat reports/ops.tsv'
    same 'xstep logs' 'cat reports/steps.tsv'
    same 'xopprof logs/run/h007.xplane.pb' 'cat reports/hosts/run/h007.ops.tsv'
    reports -q
    touch logs/run/h100.xplane.pb
    [ "$(reports | grep -c ' -o ')" -eq 9 ]
    rm logs/run/h255.xplane.pb
    [ "$(reports | grep -c ' -o ')" -eq 3 ]
    same 'xkernels logs' 'cat reports/kernels.tsv'
}

@test "xspace.mk follows another log directory and a replaced capture, however old" {
    hosts 2
    mkdir -p other/run
    cp logs/run/h001.xplane.pb other/run/h000.xplane.pb
    cp logs/run/h000.xplane.pb other/run/h001.xplane.pb
    touch -d 2001-01-01 {logs,other}/run/*
    for logs in logs other logs; do
        reports XSPACE_LOGDIR=$logs >/dev/null
        same "xstep $logs" 'cat reports/steps.tsv'
    done
    touch -d 2000-01-01 other/run/*
    cp -p other/run/h000.xplane.pb logs/run
    reports >/dev/null
    same 'xkernels logs' 'cat reports/kernels.tsv'
    reports -q
}

@test "xspace.mk keeps similar names apart, and does not wait for a FIFO" {
    hosts 4
    cd logs/run
    mv h000.xplane.pb a.xplane.pb
    mv h001.xplane.pb a.xplane.1.xplane.pb
    mv h002.xplane.pb a.xplane.xplane.pb
    gzip <h003.xplane.pb >a.b.xplane.pb.gz
    mkfifo f.xplane.pb f.hlo_proto.pb
    cd ../..
    reports >/dev/null 2>&1
    same 'xkernels logs' 'cat reports/kernels.tsv'
    same 'xkernels logs/run/a.xplane.1.xplane.pb' 'cat reports/hosts/run/a.xplane.1.kernels.tsv'
}

@test "xspace.mk passes loose modules on, and can write records" {
    mkdir -p logs/run
    xhlo --extract logs/run "$FIXTURES/jax/mlp.xplane.pb.zst" >/dev/null
    touch logs/run/NO_MODULE.hlo_proto.pb
    LC_ALL=C sed 's/Hlo Proto/Not Proto/' <(zstd -dc "$FIXTURES/jax/mlp.xplane.pb.zst") >logs/run/a.xplane.pb
    reports XSPACE_FORMAT=pb >/dev/null
    same "xkernels '$FIXTURES/jax/mlp.xplane.pb.zst'" 'xkernels reports/kernels.pb'
    reports -q XSPACE_FORMAT=pb
    rm logs/run/jit*.hlo_proto.pb
    reports XSPACE_FORMAT=pb >/dev/null
    same 'xkernels logs' 'xkernels reports/kernels.pb'
}

@test "xspace.mk leaves nothing of a failure, and goes on past a host with nothing" {
    hosts 2
    mkspace logs/run/idle.xplane.pb <<<'plane /device:GPU:0'
    head -c 50 logs/run/h000.xplane.pb >logs/run/cut.xplane.pb
    run ! reports -k
    prints 'find reports -type f -name "*cut*" ! -name cut.source -o -name ".*" ! -name .list ! -name .modules -o -path "reports/*.tsv" ! -path "*/hosts/*"' </dev/null
    rm logs/run/cut.xplane.pb
    reports >/dev/null 2>&1
    same 'xkernels logs' 'cat reports/kernels.tsv'
    touch 'logs/run/a;touch ran.xplane.pb'
    run -2 reports
    [[ $output == *'rename it'* ]]
}
