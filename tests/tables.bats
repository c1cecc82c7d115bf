#!/usr/bin/env bats
# Saved rows that went through other hands.
load helpers

saved() {
    sample gpu
    xkernels gpu.xplane.pb >rows.tsv
    xkernels -O csv gpu.xplane.pb >rows.csv
}

# reads 'FILTER' FILE: what the filter makes of the file gives the clean result.
reads() {
    same 'cat rows.tsv' "{ $1; } <$2 | xkernels"
}

@test "sorted, reordered, or without a header" {
    saved
    reads 'sort' rows.tsv
    reads 'sort -rn' rows.csv
    reads 'sed 1d' rows.tsv
    reads 'sed 1d' rows.csv
    reads "awk -F'\t' '{ for (i = NF; i > 1; i--) printf \"%s\t\", \$i; print \$1 }' | sort" rows.tsv
}

@test "saved by an editor or a spreadsheet" {
    saved
    for file in rows.tsv rows.csv; do
        reads "sed 's/\$/\r/'" $file
        reads "tr '\n' '\r'" $file
        reads "printf '\357\273\277'; cat" $file
        reads 'echo; sed G' $file
        reads "echo 'Kernels of 5\" run, 2 March'; echo; cat" $file
        reads "sed '1s/.*/\U&/'" $file
        reads 'head -c -1' $file
    done
    reads "echo 'Title,,,'; sed 's/\$/,,/'; echo ,,,," rows.csv
    reads "sed -E 's/[0-9]+,[0-9]+,[0-9]+/\"&\"/g'" rows.tsv
    reads "echo 'sep=;'; tr '\t' ';'" rows.tsv
    reads "tr '\t.' ';,' | sed '2s/^6000/6.000/'" rows.tsv
    reads 'tr . ,' rows.tsv
    reads "sed '2s/^6000/6,000/'" rows.tsv
    reads "sed '1s/\$/\tnote/; 2,\$s/\$/\tchecked/'" rows.tsv
}

@test "joined tables add each capture once, or as often as its rows repeat" {
    saved
    totals='xkernels -c capture_ns,runs --topk 1 --no-header'
    prints "cat rows.tsv rows.tsv | $totals" <<<'14601|4'
    prints "{ grep gemm rows.tsv; grep relu rows.tsv; } | $totals" <<<'7300.5|2'
    prints "{ grep gemm rows.tsv; cat rows.tsv; } | $totals" <<<'14601|4'
    sample tpu
    prints "xkernels tpu.xplane.pb | cat - rows.tsv | sort | $totals" <<<'8400.5|3'
    same 'xkernels gpu.xplane.pb gpu.xplane.pb' 'xkernels rows.tsv rows.csv'
}

@test "columns that were cut are unknown, not 0" {
    saved
    prints 'cut -f1,8 rows.tsv | xkernels --topk 1 -c self_ns,count,min_ns,name,runs,capture_ns --no-header' \
        <<<'6000|||ampere_h16816gemm||7300.5'
}

@test "what is ambiguous names its line and cause" {
    saved
    exits 1 'cut -f1,8 rows.tsv | sed 1d | xopprof' 'line 1: there is no header'
    exits 1 'cut -f3,8 rows.tsv | xkernels' 'line 1: .*lacks column self_ns'
    exits 1 'paste rows.tsv rows.tsv | xkernels' 'line 1: .*self_ns twice'
    exits 1 'head -c -20 rows.tsv | xkernels' 'line 4: the row has 16 columns'
    exits 1 "sed '2s/^6000/6.00E+03/' rows.csv | xkernels" 'line 2: .*lost digits'
    exits 1 "cut -f1,8 rows.tsv | sed '2s/^6000/6,000/' | xkernels" 'line 2: .*decimals or thousands'
    exits 1 "cut -f1,8 rows.tsv | sed 's/\t/;/; 2s/^6000/6.000/' | xkernels" 'line 2: .*decimals or thousands'
    exits 1 "sed '3s/[.]/,/' rows.tsv | xkernels" 'line 3: .*another decimal mark than line 2'
    exits 1 "sed '3s/^/-/' rows.tsv | xkernels" 'line 3: .*negative'
    exits 1 "sed '2a --' rows.tsv | xkernels" 'line 3 is neither'
    exits 1 "sed '3s/relu/\"relu/' rows.csv | xkernels" 'line 3: a quote'
    exits 1 'head -c -3 rows.tsv | xkernels' 'line 4: .*truncated'
    exits 1 'xkernels -O jsonl rows.tsv | xkernels' 'JSON Lines is not read back'
    exits 1 'iconv -t UTF-16 rows.tsv | xkernels' 'UTF-16'
    exits 1 'xopprof gpu.xplane.pb | xkernels' "xopprof's tree"
    exits 1 'xspace-cat --list -O pb gpu.xplane.pb | xkernels' "rows of 'lines'"
    exits 1 'xspace-cat rows.tsv' 'this is text'
}

@test "a header alone has nothing to report" {
    saved
    exits 4 'head -1 rows.tsv | xopprof'
}
