# shellcheck shell=bash
# Loaded by every suite. Each test runs in an empty directory, with the built programs on PATH.
bats_require_minimum_version 1.5.0

TESTS=$BATS_TEST_DIRNAME
export FIXTURES=$TESTS/fixtures

setup() {
    set -o pipefail
    export LC_ALL=C.UTF-8 TMPDIR=$BATS_TEST_TMPDIR/tmp
    unset COLUMNS
    mkdir "$TMPDIR" "$BATS_TEST_TMPDIR/work"
    cd "$BATS_TEST_TMPDIR/work" || return
}

# mkspace FILE < TEXT builds a capture; mkspace.py explains the text.
mkspace() {
    python3 "$TESTS/mkspace.py" >"$1"
}

# prints 'PIPELINE' <<TEXT: it succeeds and writes the text, in which | stands for a tab.
prints() {
    bash -o pipefail -c "$1" >"$BATS_TEST_TMPDIR/got" </dev/null || return
    tr '\t' '|' <"$BATS_TEST_TMPDIR/got" | diff -u /dev/fd/4 -
} 4<&0

# same 'PIPELINE' 'PIPELINE': both succeed and write the same bytes, and not none.
same() {
    bash -o pipefail -c "$1" >"$BATS_TEST_TMPDIR/first" </dev/null || return
    bash -o pipefail -c "$2" >"$BATS_TEST_TMPDIR/second" </dev/null || return
    [ -s "$BATS_TEST_TMPDIR/first" ] || return
    diff -au "$BATS_TEST_TMPDIR/first" "$BATS_TEST_TMPDIR/second"
}

# exits STATUS 'PIPELINE' [PATTERN]: it ends with the status, and standard error matches the
# pattern. Status 1 also means one line there, and nothing on standard output.
exits() {
    local status=0 out=$BATS_TEST_TMPDIR/out err=$BATS_TEST_TMPDIR/err
    bash -o pipefail -c "$2" >"$out" 2>"$err" </dev/null || status=$?
    echo "'$2' exits $status: $(cat "$err")"
    [ "$status" -eq "$1" ] || return
    [ -z "${3-}" ] || grep -Eq -- "$3" "$err" || return
    [ "$1" -ne 1 ] || { [ ! -s "$out" ] && [ "$(wc -l <"$err")" -eq 1 ]; }
}

# sample NAME builds NAME.xplane.pb from fixtures/NAME.txt.
sample() {
    mkspace "$1.xplane.pb" <"$FIXTURES/$1.txt"
}

# capped 'PIPELINE' is the pipeline under limits on memory and time. Sanitizers reserve terabytes.
capped() {
    echo "${SANITIZED:+: }ulimit -v 400000; ulimit -t 20; $1"
}
