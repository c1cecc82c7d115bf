#!/usr/bin/env bats
load helpers

@test "event rows have exact times, fallback names, and every type of stat" {
    mkspace a.xplane.pb <<'END'
plane /host:CPU
meta op short shared=7
line 1 thread 10 Shown
event op 0.001 2.5 i=-3 u=u:18446744073709551615 d=0.1 s=s:text r=referred b=b:0001
line 2 other
total op 4 80
END
    prints 'xspace-cat -O tsv -c +count,display_name a.xplane.pb' <<'END'
start_ns|duration_ns|host|plane|line|name|stats|count|display_name
10.001|2.5|a|/host:CPU|Shown|op|i=-3;u=18446744073709551615;d=0.1;s=text;r=referred;b=<2 bytes>;shared=7|1|short
|80|a|/host:CPU|other|op|shared=7|4|short
END
    prints 'xspace-cat -O jsonl -c stat:d,stat:shared,stat:r --sort stat:i a.xplane.pb' <<'END'
{"stat:d":0.1,"stat:shared":7,"stat:r":"referred"}
{"stat:d":null,"stat:shared":7,"stat:r":null}
END
}

@test "--list counts each line" {
    sample gpu
    prints 'xspace-cat gpu.xplane.pb | xspace-cat --list' <<'END'
events|total_ns|host|plane|line
4|18100|gpu0|/host:CPU|python
4|7200.5|gpu0|/device:GPU:0|Stream #7(Compute)
2|1100|gpu0|/device:GPU:0|Stream #8(MemcpyH2D)
1|3000|gpu0|/device:GPU:0|TensorFlow Ops
END
}

@test "files, pipes and streams give the same rows" {
    sample gpu
    same 'xspace-cat -O tsv gpu.xplane.pb' 'cat gpu.xplane.pb | xspace-cat -O tsv'
    same 'xspace-cat -O tsv gpu.xplane.pb' 'xspace-cat <gpu.xplane.pb | xspace-cat | xspace-cat -O tsv -'
}

@test "hosts of one name stay apart, also in joined streams" {
    sample gpu
    grep -v '^host' "$FIXTURES/gpu.txt" | mkspace stem.xplane.pb
    xspace-cat gpu.xplane.pb gpu.xplane.pb >two.pb
    prints 'cat two.pb two.pb | xspace-cat --list -c host --no-header - stem.xplane.pb | uniq' <<'END'
gpu0
gpu0#2
gpu0#3
gpu0#4
stem
END
    prints 'cat stem.xplane.pb | xspace-cat -c host --topk 1 --no-header' <<<stdin
}

@test "selection by pattern, time and duration" {
    sample gpu
    rows='xspace-cat -c start_ns,name --no-header'
    prints "xspace-cat --plane GPU --line Compute --event '^r' --event none gpu.xplane.pb | $rows" <<'END'
4000|relu
14000|relu
END
    prints "$rows --from 4us --to 0.01ms gpu.xplane.pb" <<'END'
4000|relu
6000|mystery
END
    prints "$rows --min-duration 9us --host gpu gpu.xplane.pb" <<'END'
0|train
10000|train
END
}

@test "a selection that matches nothing exits 4, and so does the next stage" {
    sample gpu
    exits 4 'xspace-cat --event nothing gpu.xplane.pb >empty.pb' 'no event matches'
    exits 4 'xkernels empty.pb'
    exits 4 'xspace-cat --host nothing -O tsv gpu.xplane.pb'
    exits 2 'xspace-cat --event "(" gpu.xplane.pb' 'not a regular expression'
    exits 2 'xspace-cat --from 2days gpu.xplane.pb' 'not a time'
}

@test "events sort, and --topk keeps the first" {
    mkspace a.xplane.pb <<<$'plane p\nline 1 l\nrepeat 1000 1 e{i} 0 1 n={i}\nevent long 5 9'
    prints 'xspace-cat -c name --no-header --sort duration_ns --topk 3 a.xplane.pb' <<<$'long\ne0\ne1'
    prints 'xspace-cat -c name --no-header --sort name:desc --topk 2 a.xplane.pb' <<<$'long\ne999'
    same 'xspace-cat --sort stat:n a.xplane.pb | sed 8q' 'xspace-cat --sort stat:n --topk 7 a.xplane.pb'
}

@test "a capture's errors reach the user once, and again from a stored stream" {
    { cat "$FIXTURES/gpu.txt" && echo 'error "CUPTI failed"'; } | mkspace a.xplane.pb
    prints '{ xspace-cat a.xplane.pb | xspace-cat | xkernels -O pb | xopprof >/dev/null; } 2>&1' \
        <<<'xspace-cat: gpu0: profiler error: CUPTI failed'
    xspace-cat -q -o stored.pb a.xplane.pb
    exits 0 'xkernels stored.pb' 'CUPTI failed'
}

@test "-O xspace keeps events, modules and errors, and is one host" {
    capture=$FIXTURES/jax/mlp.xplane.pb.zst
    xspace-cat "$capture" | xspace-cat -o copy.xplane.pb
    same "xspace-cat -O tsv '$capture'" 'xspace-cat -O tsv copy.xplane.pb'
    same "xopprof '$capture'" 'xopprof copy.xplane.pb'
    protoc -I"$TESTS/../common/capture" --decode=xspace_tools.XSpace xspace_records.proto \
        <copy.xplane.pb | grep -c 'name: "Hlo Proto"' | grep -x 1
    mkspace a.xplane.pb <<<$'warning careful\nplane p\nline 1 l\nevent e 0 1'
    xspace-cat -q -o b.xplane.pb a.xplane.pb
    exits 0 'xspace-cat b.xplane.pb' 'a: profiler warning: careful'
    exits 2 'xspace-cat -o both.xplane.pb a.xplane.pb b.xplane.pb' 'choose one with --host'
    [ ! -e both.xplane.pb ]
}

@test "-O xspace remembers its selection" {
    sample gpu
    for selection in '--event relu' '--from 4us --to 7us'; do
        same "xspace-cat $selection gpu.xplane.pb | xopprof" "xspace-cat $selection -O xspace gpu.xplane.pb | xopprof"
    done
    exits 4 'xspace-cat --plane CPU -O xspace gpu.xplane.pb | xkernels' '--on host'
}

@test "-O trace is JSON with every event, in microseconds" {
    sample gpu
    mkspace odd.xplane.pb <<<$'plane p\nline 1 l\nevent \'a"\\x1b\\xff\' -0.001 1 id=u:18446744073709551615\nevent copy 5 2 _a=1'
    xspace-cat -o trace.json gpu.xplane.pb odd.xplane.pb
    python3 - <<'END'
import json
events = json.load(open("trace.json"))["traceEvents"]
spans = [event for event in events if event["ph"] == "X"]
threads = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
assert len(spans) == 12
relu = [event for event in spans if event["name"] == "relu"][1]
assert (relu["ts"], relu["dur"], threads[relu["pid"], relu["tid"]]) == (14, 0.7005, "Stream #7(Compute)")
assert spans[-1]["name"] == 'a"\x1b\\xff' and spans[-1]["ts"] == -0.000001
begin, end = events[-2:]
assert (begin["ph"], begin["ts"], end["ph"], end["ts"]) == ("b", 0.005, "e", 0.007) and begin["id2"] == end["id2"]
assert spans[-1]["args"] == {"id": "18446744073709551615"}
END
}

# The name and the thread of each event in a trace on standard input, which must nest on each thread.
trace_threads() {
    python3 -c '
import decimal, json, sys
events = json.load(sys.stdin, parse_float=decimal.Decimal)["traceEvents"]
threads = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
spans = [event for event in events if event["ph"] == "X"]
stacks = {thread: [] for thread in threads}
for span in sorted(spans, key=lambda span: (span["ts"], -span["dur"])):
    ends = stacks[span["pid"], span["tid"]]
    while ends and ends[-1] <= span["ts"]:
        ends.pop()
    assert not ends or span["ts"] + span["dur"] <= ends[-1], span
    ends.append(span["ts"] + span["dur"])
for span in spans:
    print(span["name"], threads[span["pid"], span["tid"]], sep=": ")'
}

@test "-O trace moves events that cross to the first free extra track, in any order" {
    mkspace a.xplane.pb <<'END'
plane /host:CPU
line 1 python
event work 30 20
event enter 0 10
event step 5 90
event inner 6 80
event exit 90 10
event enter 100 10
line 2 other
event alone 0 7
line 1 python
event step 105 90
END
    xspace-cat a.xplane.pb | xspace-cat -O trace | trace_threads >threads
    prints 'cat threads' <<'END'
work: python
enter: python
step: python (overlapping 1)
inner: python (overlapping 2)
exit: python
enter: python
step: python (overlapping 1)
alone: other
END
}

@test "-O trace keeps every event of long lines that cross, selected or not" {
    mkspace a.xplane.pb <<<$'plane p\nline 1 l\nrepeat 40000 10 late 5 10\nrepeat 40000 10 early 0 8\nline 2 m\nrepeat 300 1 all 0 1000'
    xspace-cat -O trace a.xplane.pb | trace_threads >threads
    prints 'grep -v ^all threads | uniq -c' <<<$'  40000 late: l (overlapping 1)\n  40000 early: l'
    prints 'grep ^all threads | sort -u | wc -l' <<<300
    xspace-cat --from 200us -O trace a.xplane.pb | trace_threads >threads
    prints 'uniq -c threads' <<<$'  20000 late: l (overlapping 1)\n  20000 early: l'
}

@test "--check passes a sound capture" {
    prints "xspace-cat --check -c severity,check '$FIXTURES/jax/mlp.xplane.pb.zst'" <<<'severity|check'
}

@test "--check finds errors, losses and devices without events" {
    mkspace a.xplane.pb <<'END'
error "Insufficient privilege"
warning "Too many activity events, dropped 5"
warning "the clock was slow"
plane /host:CPU
line 1 main
event e 0 1
plane /device:GPU:0
END
    exits 3 'xspace-cat --check -c severity,check,subject,remedy a.xplane.pb >found' '3 serious findings'
    prints 'cut -f1-3 found' <<'END'
severity|check|subject
serious|profiler_error|
serious|dropped_events|
serious|empty_device|/device:GPU:0
warning|profiler_warning|
END
    [ "$(cut -f4 found | grep -c ...)" -eq 5 ]
}

@test "--check finds early stops, missing HLO and kernels without an op" {
    mkspace a.xplane.pb <<'END'
plane /host:CPU
line 1 main
repeat 10 1000000 cuLaunchKernel 0 10 correlation_id={i}
plane /device:GPU:0
line 1 Stream
repeat 3 1000000 k 0 30 kernel_details=regs:1 hlo_op=f hlo_module=m program_id=4
event stray 50 10 kernel_details=regs:1
plane /device:GPU:1
END
    exits 3 'xspace-cat --check -c severity,subject,finding a.xplane.pb >found'
    prints 'cat found' <<'END'
severity|subject|finding
serious|/device:GPU:0|its events end at 2.000 ms, but the host launches work until 9.000 ms
warning|m(4)|it ran, but the capture has no readable HLO for it, so what only that can tell is empty
warning||10.00% of kernel time has no op
note|/device:GPU:1|it has no events, though other devices do
END
}
