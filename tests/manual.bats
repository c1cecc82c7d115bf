#!/usr/bin/env bats
# The manual, --help and the completion agree, and every example runs.
load helpers

PROGRAMS=(xspace-cat xkernels xopprof xstep xhlo)

text_of() {
    groff -man -Tascii -P-cbou -rHY=0 -rLL=2000n "$@"
}

# complete_line WORD...: what bash offers for the last word.
complete_line() {
    # shellcheck source=common/report/completion.bash
    source "$TESTS/../common/report/completion.bash"
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMPREPLY=()
    _xspace_tools "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    printf '%s\n' "${COMPREPLY[@]}"
}

@test "the man pages format without a warning" {
    for page in "$TESTS"/../man/*.[157]; do
        prints "groff -man -ww -z '$page' 2>&1" </dev/null
    done
}

@test "every option, format and column of --help is completed and is in the manual" {
    for program in "${PROGRAMS[@]}"; do
        text_of "$TESTS/../man/$program.1" "$TESTS/../man/xspace-tools.7" >manual
        $program --help | grep -oP '^  (-., |    )\K--[a-z-]+' >options
        complete_line "$program" -- | diff options -
        complete_line "$program" -O '' >formats
        complete_line "$program" --sort '' >columns
        [ "$(wc -l <formats)" -ge 5 ]
        [ "$(wc -l <columns)" -ge 10 ]
        while read -r word; do
            grep -qw -e "$word" manual || { echo "$program: $word is not in the manual" && false; }
        done < <(cat options formats columns)
    done
}

@test "every option in a man page exists" {
    for program in "${PROGRAMS[@]}"; do
        $program --help >usage
        text_of "$TESTS/../man/$program.1" | sed -n '/^OPTIONS/,/^[A-Z][A-Z ]*$/p' | grep -oP '^ {7}\K--[a-z-]+' >options
        [ -s options ]
        while read -r option; do
            grep -qw -e "$option" usage || { echo "$program has no $option" && false; }
        done <options
    done
}

@test "completion offers lists of columns, and values that the programs take" {
    [ "$(complete_line xkernels -c +count,p5)" = +count,p50_ns ]
    [ "$(complete_line xopprof --format = sv)" = svg ]
    sample gpu
    for program in xkernels xopprof xstep; do
        for value in $(complete_line $program --by ''); do
            exits 0 "$program --by $value gpu.xplane.pb"
        done
    done
}

# run_examples NEED runs the examples that need pandas, protobuf, dot or nothing.
run_examples() {
    mkdir -p share/xspace-tools
    cp "$TESTS/../common/capture/xspace_records.proto" share/xspace-tools
    for directory in logs old new; do
        mkdir $directory
        cp "$FIXTURES/example/host0.xplane.pb" $directory
    done
    sed s/relu/relu_fusion/ "$FIXTURES/gpu.txt" | mkspace logs/host1.xplane.pb
    export PREFIX=$PWD HOME=$PWD MAKEFLAGS=-I$TESTS/../xspace-cat
    python3 "$TESTS/examples.py" "$1" "$TESTS"/../README.md "$TESTS"/../man/*.[17] >commands
    [ -s commands ]
    while IFS= read -r -d '' command; do
        exits 0 "$command"
    done <commands
}

@test "the examples in the README and the manual run" {
    run_examples nothing
}

@test "the examples that use pandas run" {
    python3 -c 'import pandas' || skip "needs pandas; see .ci/requirements.txt"
    run_examples pandas
}

@test "the examples that use Python's protobuf run" {
    python3 -c 'import google.protobuf.proto' || skip "needs protobuf; see .ci/requirements.txt"
    run_examples protobuf
}

@test "the examples that use dot run" {
    command -v dot || skip "needs Graphviz"
    run_examples dot
}
