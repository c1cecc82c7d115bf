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
    exits 1 'head -c -20 rows.tsv | xkernels' 'line 4: the row has 24 columns'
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
    exits 1 "xhlo --module mlp --instructions '$FIXTURES/jax/mlp.xplane.pb.zst' | xopprof" "xhlo's instructions"
    exits 1 'xstep gpu.xplane.pb | xkernels' 'line 1: the header lacks column self_ns.*kernel rows'
    exits 1 'xkernels gpu.xplane.pb | xstep' 'line 1: the header lacks column step_ns.*step rows'
    exits 1 'xspace-cat --list -O pb gpu.xplane.pb | xkernels' "rows of 'lines'"
    exits 1 'xspace-cat rows.tsv' 'this is text'
}

@test "a header alone has nothing to report" {
    saved
    exits 4 'head -1 rows.tsv | xopprof'
}

# with_sum LABEL_COLUMN LABEL OTHER_TEXTS < TSV: adds a row with the sum of each column of numbers.
with_sum() {
    awk -F'\t' -v OFS='\t' -v column="$1" -v label="$2" -v other="$3" -v CONVFMT=%.12g '
        { print }
        NR == 1 { count = split($0, names); next }
        { for (i = 1; i <= NF; i++) if ($i ~ /^[0-9.]+$/) sums[i] += $i }
        END {
            for (i = 1; i <= count; i++)
                printf "%s%s", names[i] == column ? label : i in sums ? sums[i] "" : other, i < count ? OFS : ORS
        }'
}

uneven_steps() {
    mkspace a.xplane.pb <<'END'
plane /host:CPU
line 1 main
event train 0 900 _r=1 step_num=0
event a:Add 10 110
event train 1000 700 _r=1 step_num=1
event b:Mul 1010 270
event train 2000 850 _r=1 step_num=2
event c:Sub 2010 330
event train 3000 810 _r=1 step_num=3
event d:Div 3010 450.25
END
}

@test "a sum row is refused with any label and columns, and wherever sort puts it" {
    uneven_steps
    for command in xkernels 'xkernels -c self_ns,name' 'xkernels -c self_ns,count,name,category' \
        xstep 'xstep -c step,step_ns,name' 'xstep -c step_ns,name'; do
        program=${command%% *}
        for label in '' Total 'Grand Total:' sum; do
            $command a.xplane.pb | with_sum name "$label" '' >sum.tsv
            exits 1 "$program sum.tsv" 'line 6 is a total'
            exits 1 "sort -rn sum.tsv | $program" 'line 1 is a total'
        done
        $command a.xplane.pb | with_sum name 'Yhteensä' '' >sum.tsv
        exits 1 "$program --baseline sum.tsv a.xplane.pb" 'line 6 is a total'
        $command a.xplane.pb | with_sum name 0 0 >sum.tsv
        exits 1 "$program sum.tsv" 'line 6 is a total'
    done
    exits 1 "xstep -c step_ns a.xplane.pb | sed '\$a 3260' | xstep" 'line 6 is a total'
    exits 1 "xstep -c step,step_ns a.xplane.pb | sed '\$a \\\\t1600' | xstep" 'line 6 is a total'
    exits 1 "xkernels -c self_ns,name a.xplane.pb | sed '\$a 1160\\tSum' | xopprof" 'line 6 is a total'
    xkernels --topk 1 a.xplane.pb | with_sum name Total '' >sum.tsv
    exits 1 'xkernels sum.tsv' 'line 3 is a total'
    xopprof a.xplane.pb | with_sum name Total '' >sum.tsv
    exits 1 'xopprof --baseline sum.tsv a.xplane.pb' 'line [0-9]+'
    xspace-cat --list -c +start_ns,end_ns,line_id a.xplane.pb | with_sum line Total '' >sum.tsv
    exits 1 'xspace-cat --list sum.tsv' 'line 3 is a total'
}

@test "a row that only happens to equal the others' sum, or to be called Sum, is data" {
    mkspace a.xplane.pb <<'END'
plane /device:GPU:0
line 1 s
event Sum 0 60 kernel_details=regs:1
event b 100 30 kernel_details=regs:1 tf_op=a:Mul
event total 200 20 kernel_details=regs:1 tf_op=c:Mul
event d 300 10 kernel_details=regs:1 tf_op=d:Mul
END
    for options in '' '--by name' '--by op' '--by op --sort self_ns:asc'; do
        same "xkernels $options a.xplane.pb" "xkernels $options a.xplane.pb | xkernels $options"
    done
    rows='xkernels -c self_ns,name'
    same "$rows --topk 3 a.xplane.pb" "$rows --topk 3 a.xplane.pb | $rows"
}

@test "text that is no table is refused without reading all of it" {
    saved
    for program in xkernels xstep; do
        exits 1 "$(capped "{ yes || :; } | $program")" 'there is no header'
        exits 1 "$(capped "{ yes 1,2 || :; } | $program")" 'no header is within the limit'
    done
    exits 1 "$(capped "{ yes '' || :; } | xkernels")" 'no header is within the limit'
    exits 1 "$(capped "{ cat rows.tsv; yes || :; } | xkernels")" 'line 5 is neither'
    exits 1 "$(capped "{ cat rows.tsv; yes '' || :; } | xkernels")" 'lines without a row'
}

@test "a header is found below many rows" {
    mkspace a.xplane.pb <<<$'plane /device:GPU:0\nline 1 s\nrepeat 30000 10 k{i} 0 5 kernel_details=regs:1'
    same 'xkernels -c name,self_ns a.xplane.pb' \
        'xkernels -O csv -c name,self_ns a.xplane.pb | tac | xkernels -c name,self_ns'
}
