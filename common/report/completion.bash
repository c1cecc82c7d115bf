# Bash completion for xspace-tools. Options, formats and columns are read from --help.
# shellcheck shell=bash

# _xspace_tools_list PROGRAM HEADING: the first word of each entry under such headings.
_xspace_tools_list() {
    "$1" --help 2>/dev/null | awk -v heading="^$2" '
        /^[^ ]/ { inside = $0 ~ heading }
        inside && /^  [^ ]|^      --/ { print $1 ~ /^-.,$/ ? $2 : $1 }'
}

_xspace_tools() {
    local program=$1 word=$2 option=$3 choices prefix=''
    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}
    case ${program##*/}:$option in
    *:-O | *:--format) choices=$(_xspace_tools_list "$program" Formats) ;;
    *:-c | *:--columns | *:--sort) choices=$(_xspace_tools_list "$program" Columns) ;;
    *:--on) choices='device host copies' ;;
    *:--metric) choices='time flops bytes' ;;
    xkernels:--by) choices='name op hlo_op category program source device host' ;;
    xopprof:--by) choices='program category scope source' ;;
    xstep:--by) choices='device' ;;
    *)
        [[ $word == -* ]] || return 0 # a file's name
        choices=$(_xspace_tools_list "$program" Options)
        ;;
    esac
    [[ $word =~ ^(.*,|\+) ]] && prefix=${BASH_REMATCH[1]}
    mapfile -t COMPREPLY < <(compgen -P "$prefix" -W "$choices" -- "${word#"$prefix"}")
}

complete -o default -F _xspace_tools xspace-cat xkernels xopprof xstep xhlo
