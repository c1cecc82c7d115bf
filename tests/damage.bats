#!/usr/bin/env bats
# Damaged and wrong files get status 1, one line and no report, from every program.
load helpers

refused() {
    for program in 'xspace-cat -O tsv' xkernels xopprof xstep xhlo; do
        exits 1 "$program $1" "$2"
    done
    exits 1 "cat $1 | xkernels" "${3-$2}"
}

small() {
    mkspace a.xplane.pb <<<$'plane /device:GPU:0\nline 1 s\nevent k 0 5 kernel_details=regs:1'
}

@test "empty input" {
    touch a.xplane.pb
    refused a.xplane.pb '2 GiB' 'command before this one'
}

@test "a binary that was converted as text" {
    sample gpu
    python3 -c 'import sys; sys.stdout.write(open("gpu.xplane.pb", "rb").read().decode(errors="replace"))' >utf8.pb
    refused utf8.pb 'mangled by a text conversion'
    sed 's/$/\r/' gpu.xplane.pb >crlf.pb
    refused crlf.pb 'mangled by a text conversion'
}

@test "the wrong file points to the right one" {
    printf 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n' >pointer.xplane.pb
    refused pointer.xplane.pb 'git lfs pull'
    echo '{"traceEvents": []}' | gzip >trace.json.gz
    refused trace.json.gz 'JSON.*xplane.pb'
    printf '\x18\0\0\0\0\0\0\0\xa3\x7f\x4b\x22\x09\0\0\0\0\0\0\0\0\x1a\x0dbrain.Event:2' >events.out.tfevents.1
    refused events.out.tfevents.1 'events file.*xplane.pb'
    printf '\x08\x01\x10\x02' >other.pb
    refused other.pb 'not a capture'
    exits 1 'xkernels missing.xplane.pb' 'No such file'
}

@test "a stream of a newer version" {
    printf '\x14\x0a\x12\x0a\x0exspace-records\x10\x02\x02\x5a\0' >new.pb
    refused new.pb 'version 2.*upgrade'
}

@test "a capture, a stream and compressed files, cut at every byte" {
    small
    xspace-cat a.xplane.pb >stream.pb
    zstd -q a.xplane.pb
    gzip -k a.xplane.pb
    for file in a.xplane.pb stream.pb a.xplane.pb.zst a.xplane.pb.gz; do
        prints "python3 '$TESTS/cut_everywhere.py' $file xkernels" </dev/null
    done
    head -c 30 a.xplane.pb >cut.xplane.pb
    refused cut.xplane.pb 'byte 0: truncated'
}

@test "a malformed event" {
    small
    sed 's/\x18\x88\x27/\x1f\x88\x27/' a.xplane.pb >bad.xplane.pb
    exits 1 'xkernels bad.xplane.pb' "line 's': an event is malformed"
    exits 1 'xspace-cat bad.xplane.pb | xopprof' 'an event is malformed'
    exits 1 'xspace-cat --check bad.xplane.pb' 'an event is malformed'
}

@test "a stage that fails leaves a stream that the next one refuses" {
    small
    head -c 30 a.xplane.pb >cut.xplane.pb
    exits 1 'xspace-cat a.xplane.pb cut.xplane.pb 2>/dev/null | xkernels'
    xspace-cat a.xplane.pb >stream.pb
    exits 1 '{ head -c -3 stream.pb; cat stream.pb; } | xkernels' 'truncated'
}

@test "a stream file that was cut gives not even its first rows" {
    xspace-cat "$FIXTURES/example" | head -c -1000 >cut.pb
    refused cut.pb 'stream is truncated'
}

@test "a file that shrinks while it is read" {
    mkspace a.xplane.pb <<<$'plane /device:GPU:0\nline 1 s\nrepeat 100000 10 a_name_that_makes_rows_long 0 5 n={i}'
    # The reader holds the pipe until the file has been cut.
    exits 1 'xspace-cat -j1 -O tsv a.xplane.pb | { read -r; truncate -s 100 a.xplane.pb; cat >/dev/null; }' 'shrank'
}

@test "input past a limit is refused within a cap on memory and time" {
    header='\x14\x0a\x12\x0a\x0exspace-records\x10\x01'
    exits 1 "$(capped "{ printf '$header\x80\x80\x80\x80\x10'; cat /dev/zero || :; } | xkernels")" 'limit of 2 GiB'
    exits 1 "$(capped "printf '$header\xf6\xff\xff\xff\x07\x52\xf0\xff\xff\xff\x07 and no more of it here' | xkernels")" 'truncated'
    exits 1 "$(capped "{ printf '\x0a\x80\x80\x80\x80\x80\x80\x01'; cat /dev/zero || :; } | xkernels")" 'limit of 256 GiB'
    exits 1 "$(capped "{ tr '\0' a </dev/zero || :; } | xkernels")" 'line 1 is longer than the limit'
    exits 1 "$(capped "printf '\x28\xb5\x2f\xfd\0\xf8\1\0\0' | xkernels")" 'zstd.*memory'
    exits 1 "$(capped "{ head -c 100G /dev/zero | zstd -1 || :; } | xkernels")" 'not a capture'
    exits 1 "{ printf 'self_ns\tname\n'; yes $'1000000000000000000000000000000\tk' | head -3 || :; } | xkernels" 'limit of 2\^110'
}

# endless BYTES FILLER FILE: the bytes, and then the filler for 4 GiB, in a small zstd file.
endless() {
    python3 -c 'import sys; sys.stdout.buffer.write(bytes.fromhex(sys.argv[1]) * (2**24 // len(sys.argv[1]) * 2))' "$2" |
        zstd -q >filler
    {
        printf '%b' "$1" | zstd -q
        for _ in {1..256}; do echo filler; done | xargs cat
    } >"$3"
}

@test "compressed junk is refused where it starts, before it fills TMPDIR" {
    small
    gib3='\x80\x80\x80\x80\x0c' gib2='\x80\x80\x80\x80\x08' gib1='\x80\x80\x80\x80\x04'
    capture=$(od -An -v -tx1 a.xplane.pb | tr -d '\n' | sed 's/ /\\x/g')
    while read -r start filler message; do
        endless "$start" "$filler" junk.zst
        for command in 'xkernels junk.zst' 'xstep <junk.zst'; do
            exits 1 "$(capped "ulimit -f 8192; $command")" "$message"
        done
    done <<END
$capture 00 malformed field
\x0a$gib3\x12\x01p 00 malformed field
\x0a$gib3\x12\x01p\x1a$gib2\x22\x00 00 malformed field
\x0a$gib3\x12\x01p\x1a$gib2\x22$gib1 00 malformed field
\x0a$gib3\x12\x01p\x22$gib1 00 malformed field
\x0a$gib1\x0a\x01m 00 malformed field
\x7a$gib1 00 not a capture
\x14\x0a\x12\x0a\x0exspace-records\x10\x01 00 damaged
\x14\x0a\x12\x0a\x0exspace-records\x10\x01 021200 limit of 100000 captures
$capture 0801 limit of 100000 planes
$capture 0a00 limit of 100000 planes
\x0a$gib3\x12\x01p 1a00 limit of 500000 lines
\x14\x0a\x12\x0a\x0exspace-records\x10\x01\x02\x12\x00 021a00 limit of 100000 planes
\x14\x0a\x12\x0a\x0exspace-records\x10\x01\x02\x12\x00\x02\x1a\x00 022200 limit of 500000 lines
END
    endless '' 00 m.hlo_proto.pb.zst
    exits 1 'ulimit -f 8192; xhlo m.hlo_proto.pb.zst' 'malformed field'
}

@test "the limit on lines is the same for a file, a pipe and a stream" {
    for count in 500000 500001; do
        PYTHONPATH=$TESTS python3 -c 'import sys; from mkspace import nested
sys.stdout.buffer.write(nested(1, nested(2, b"p") + nested(3, b"") * int(sys.argv[1])))' $count >$count.pb
    done
    prints 'cat 500000.pb | xspace-cat | xspace-cat --list -c events --no-header' <<<0
    exits 1 'xspace-cat 500001.pb' 'limit of 500000 lines'
    exits 1 'gzip <500001.pb | xspace-cat' 'limit of 500000 lines'
}

@test "what the fuzzers found" {
    for file in "$TESTS"/fuzz/finds/*; do
        for program in 'xspace-cat -O tsv' 'xspace-cat --check' xkernels xopprof xstep 'xhlo --text'; do
            status=0
            $program "$file" >/dev/null 2>&1 || status=$?
            [ "$status" -le 4 ] || { echo "$program $file exits $status" && false; }
        done
    done
}
