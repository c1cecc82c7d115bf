#!/usr/bin/env bats
load helpers

# host_in DIRECTORY NAME puts a capture of that host there.
host_in() {
    mkdir -p "$1"
    mkspace "$1/$2.xplane.pb" <<<$'plane /host:CPU\nline 1 t\nevent a:Add 0 5'
}

@test "a log directory gives its latest run, and says so" {
    runs=logs/train/plugins/profile
    host_in $runs/2026_01_02_10_00_00 new0
    host_in $runs/2026_01_02_10_00_00 new1
    host_in $runs/2026_01_01_23_00_00 old
    exits 0 'xspace-cat --list -c host --no-header logs >hosts' 'latest run.*10_00_00; 1 other run is left out.*old.xplane.pb'
    prints 'cat hosts' <<<$'new0\nnew1'
    prints "xspace-cat --files $runs/2026_01_01_23_00_00 2>&1" <<<"$runs/2026_01_01_23_00_00/old.xplane.pb"
}

@test "hosts stamped seconds apart are one run, but a repeated host starts another" {
    host_in logs/2026_01_02_10_00_01 b
    host_in logs/2026_01_02_09_59_58 a
    host_in logs/2026_01_02_09_59_30 a
    exits 0 'xspace-cat --files logs >files' 'other hosts from 1 directory.*1 other run'
    prints 'cat files' <<<$'logs/2026_01_02_10_00_01/b.xplane.pb\nlogs/2026_01_02_09_59_58/a.xplane.pb'
    exits 0 'xkernels logs/2026_01_02_10_00_01/' 'not read: .*a.xplane.pb'
}

@test "runs do not chain by their stamps" {
    for minute in 0 1 2 3; do
        host_in "logs/2026_01_02_10_0${minute}_00" "pod$minute"
    done
    prints 'xspace-cat -q --list -c host --no-header logs' <<<$'pod3\npod2'
}

@test "a host that only an earlier run has is not added to the latest" {
    host_in before/2026_01_02_10_00_40 a
    host_in before/2026_01_02_10_00_11 a
    host_in before/2026_01_02_10_00_10 b
    host_in after/2026_01_02_10_01_00 a
    host_in after/2026_01_02_10_00_01 b
    host_in after/2026_01_02_09_59_59 a
    for logs in before after; do
        prints "xspace-cat -q --list -c host --no-header $logs" <<<a
    done
}

@test "a FIFO in a log directory is left out" {
    host_in logs/2026_01_02_10_00_00 a
    mkdir logs/2026_01_03_10_00_00
    mkfifo logs/2026_01_02_10_00_00/{b.xplane.pb,m.hlo_proto.pb} logs/2026_01_03_10_00_00/c.xplane.pb
    exits 0 'xkernels -c host --no-header logs >hosts' 'b.xplane.pb: left out, as it is not a regular file'
    prints 'cat hosts' <<<a
}

@test "experiments that were recorded at the same time stay apart" {
    host_in logs/base/2026_01_02_10_00_00 a
    host_in logs/tuned/2026_01_02_10_00_05 b
    exits 0 'xspace-cat --files logs >files' 'not read: logs/base/.*/a.xplane.pb'
    prints 'cat files' <<<logs/tuned/2026_01_02_10_00_05/b.xplane.pb
}

@test "a host that is there twice, compressed and not, counts once" {
    host_in logs a
    zstd -q logs/a.xplane.pb
    ln -s . logs/loop
    touch logs/NO_MODULE.hlo_proto.pb
    exits 0 'xkernels -c count --no-header logs >count' 'another form'
    prints 'cat count' <<<1
    mkdir empty
    exits 1 'xkernels empty' 'no \*.xplane.pb'
}

@test "zstd and gzip, in any framing, from a path and from a pipe" {
    sample gpu
    head -c 100 gpu.xplane.pb >first
    tail -c +101 gpu.xplane.pb >second
    { gzip <first && gzip <second; } >members
    { printf '\x50\x2a\x4d\x18\x02\0\0\0hi' && zstd <first && zstd --long=30 <second; } >frames
    xspace-cat -o stream.pb.zst gpu.xplane.pb
    xkernels -o rows.tsv.zst gpu.xplane.pb
    zstd -qt stream.pb.zst rows.tsv.zst
    for file in members frames stream.pb.zst rows.tsv.zst; do
        same 'xkernels gpu.xplane.pb' "xkernels $file"
        same 'xkernels gpu.xplane.pb' "cat $file | xkernels"
    done
    [ -z "$(ls -A "$TMPDIR")" ]
}

# capture FILE HOST PLANE...: each plane has an event that is named after the file.
capture() {
    {
        [ -z "$2" ] || echo "host $2"
        for plane in "${@:3}"; do
            printf 'plane "%s"\nline 1 t\nevent %s 0 5\n' "$plane" "$1"
        done
    } | mkspace "$1"
}

@test "captures that are joined end to end stay separate, whatever their hosts are called" {
    sample gpu
    sample tpu
    grep -v '^host' "$FIXTURES/gpu.txt" | mkspace bare.xplane.pb
    for files in {gpu,bare}'.xplane.pb '{gpu,bare}.xplane.pb 'gpu.xplane.pb tpu.xplane.pb'; do
        same "xopprof $files" "cat $files | xopprof"
    done
    prints 'cat {gpu,bare,bare,gpu,tpu}.xplane.pb | xspace-cat --list -c host --no-header | uniq' \
        <<<$'gpu0\nstdin\nstdin#2\ngpu0#2\ntpu0'
}

@test "each plane of joined captures stays with its own, in the order of any profiler" {
    capture old '' /host:CPU /device:GPU:0
    capture named vm /host:CPU /device:GPU:1
    capture gpu '' /host:metadata /device:GPU:0 /device:GPU:2 /host:CPU 'Task Environment'
    capture tpu '' /device:TPU:0 /host:metadata /host:CPU 'Task Environment'
    capture planes '' /host:CPU /device:GPU:3
    { python3 "$TESTS/mkspace.py" <<<'host first' && cat planes; } >name_first
    for files in {old,named,gpu,tpu}' '{old,named,gpu,tpu} 'name_first name_first old'; do
        rows='xspace-cat -c host,name,plane --no-header'
        number_hosts="awk -F'\t' '{ print n += \$1 != host, \$2, \$3; host = \$1 }'"
        same "$rows $files | $number_hosts" "cat $files | $rows | $number_hosts"
    done
}

@test "epoch timestamps count from the capture's start, exactly" {
    mkspace a.xplane.pb <<'END'
plane /host:CPU
line 1 late 1800000000000000101
event b 0.5 1
plane /device:GPU:0
line 1 early 1800000000000000001
event a -2 1
END
    prints 'xspace-cat a.xplane.pb | xspace-cat -c start_ns --no-header' <<<$'100.5\n-2'
    prints 'xspace-cat --plane CPU -O xspace a.xplane.pb | xspace-cat -c start_ns --no-header' <<<100.5
}

@test "sums go past 64 bits" {
    mkspace a.xplane.pb <<<$'plane /device:GPU:0\nline 1 s\nrepeat 3 0 k 0 9000000000000000 kernel_details=regs:1 flops=8000000000000000000'
    prints 'xkernels -O pb a.xplane.pb | xkernels -c total_ns,flops --no-header' <<<'27000000000000000|24000000000000000000'
}

@test "rows with the longest possible duration are read back" {
    mkspace a.xplane.pb <<<$'plane /device:GPU:0\nline 1 s\nevent k 5 9223372036854775.807 kernel_details=regs:1'
    prints 'xkernels -c min_ns --no-header a.xplane.pb' <<<9223372036854775.807
    for format in tsv csv pb; do
        same 'xkernels a.xplane.pb' "xkernels -O $format a.xplane.pb | xkernels"
    done
    same 'xkernels -c +p99_ns a.xplane.pb' 'xkernels -O pb a.xplane.pb | xkernels -c +p99_ns'
    prints 'xspace-cat --list -O pb a.xplane.pb | xspace-cat --list -c end_ns --no-header' <<<9223372036854780.807
}

@test "a capture from which everything was left out is read back" {
    mkspace a.xplane.pb <<<$'host ten_letter\nplane /host:CPU\nline 1 t\nevent a:Add 0 5'
    for selection in --plane --host; do
        exits 4 "xspace-cat $selection nothing -o empty.xplane.pb a.xplane.pb"
        exits 4 'xkernels empty.xplane.pb'
    done
}

# after DAYS: two steps whose ops nest, the second of them that many days after the first.
after() {
    local ns=$(($1 * 86400 * 10 ** 9))
    mkspace a.xplane.pb <<END
plane /host:CPU
line 1 main
event train 0 100 _r=1 step_num=0
event outer:While 10 50
line 1 main $ns
event train 0 100 _r=1 step_num=1
event outer:While 10 50
event inner:Add 20 30
END
}

@test "times are exact up to 53 days, and past that exact or refused" {
    after 53
    prints 'xkernels -c self_ns,name --no-header a.xplane.pb' <<<$'70|outer\n30|inner'
    prints 'xstep a.xplane.pb | xstep -c start_ns,step_ns --no-header' <<<$'0|100\n4579200000000000|100'
    for days in 54 200 -54; do
        after $days
        for program in xkernels xopprof xstep 'xstep --select 1' 'xspace-cat -O trace'; do
            exits 1 "$program a.xplane.pb" "line 'main': .*limit of 53 days"
        done
    done
    after 200
    prints 'xspace-cat --list -c end_ns --no-header a.xplane.pb' <<<17280000000000100
    prints 'xspace-cat --from 1s --event inner -c start_ns --no-header a.xplane.pb' <<<17280000000000020
    mkspace a.xplane.pb <<<$'plane /device:TPU:0\nline 1 "XLA Ops"\nevent op 0 5 device_offset_ps=0 device_duration_ps=9000000000000000000'
    exits 1 'xkernels a.xplane.pb' 'limit of 53 days'
}

@test "timestamps that all count from the machine's start are moved to the capture's" {
    mkspace a.xplane.pb <<<$'plane p\nline 1 idle\nline 2 a 9000000000000000\nevent a 1 1\nline 3 b 9000000000000010\nevent b 1 1'
    prints 'xspace-cat -c start_ns --no-header a.xplane.pb' <<<$'1\n11'
}

@test "a capture past 4 GiB" {
    sample gpu
    # An unknown field of 5 GiB, as a hole in the file, between two captures.
    { cat gpu.xplane.pb && printf '\x7a\x80\x80\x80\x80\x14'; } >big.xplane.pb
    truncate -s +5G big.xplane.pb
    cat gpu.xplane.pb >>big.xplane.pb
    prints "$(capped 'xspace-cat big.xplane.pb | xkernels --topk 1 -c count,total_ns --no-header')" <<<'4|12000'
}

@test "modules are found in every layout, and the first of an id wins" {
    xhlo --extract . --module mlp "$FIXTURES/jax/mlp.xplane.pb.zst" >/dev/null
    mv ./*.hlo_proto.pb proto
    ids='xhlo -c program_id --no-header a.xplane.pb'
    mkspace a.xplane.pb <<<$'plane /host:metadata\nmodule f(7) proto program_id=u:18446744073709551615\nmodule g(8) proto\nmodule h(8) proto\nmodule bare proto'
    prints "$ids | sort -n" <<<$'4\n8\n18446744073709551615'
    hex=$(od -An -v -tx1 proto | tr -d ' \n')
    mkspace a.xplane.pb <<<$'plane /host:metadata\n'"meta f(9) '' 'HLO Proto=b:$hex'"
    prints "$ids" <<<9
    mkspace a.xplane.pb <<<"plane /host:metadata version=1 any=b:$hex"
    prints "$ids" <<<2
}

# Later releases add columns, so each report is asked for the columns that version 1 had.
@test "what format version 1 stored still opens, with every row and column" {
    cp "$FIXTURES"/format-1/* .
    sample gpu
    same 'xspace-cat -O tsv gpu.xplane.pb' 'xspace-cat -O tsv events.pb'
    for report in xkernels:kernels xstep:steps xopprof:ops; do
        rows=${report#*:}.tsv
        program="${report%:*} -c $(head -1 "$rows" | tr '\t' ,)"
        same "cat $rows" "$program ${report#*:}.pb"
        [ "$rows" = ops.tsv ] || same "cat $rows" "$program $rows"
        [ "$rows" = ops.tsv ] || same "cat $rows" "sed 1d $rows | $program"
    done
    same 'xkernels -c name,p50_ns gpu.xplane.pb' 'xkernels -c name,p50_ns kernels.pb'
    exits 0 'xopprof --baseline ops.tsv --fail-above 0 gpu.xplane.pb'
    exits 0 'xstep --baseline summary.tsv --fail-above 0 gpu.xplane.pb'
    same "xhlo --module mlp --instructions '$FIXTURES/jax/mlp.xplane.pb.zst'" \
        'xhlo --module mlp --instructions instructions.pb.zst'
}
