# Completion of the stoker command for bash, read from its own help so that it is never stale.
# shellcheck shell=bash

# Prints a line such as "-b,--batch-size,N" for each option of a command.
_stoker_options() {
    "$1" "$2" --help 2>/dev/null |
        sed -nE 's/^  (-[a-z]|  )[, ] (--[a-z-]+)( ([^ ]+))?.*/\1,\2,\4/p'
}

_stoker_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$1" -- "$cur")
}

_stoker() {
    # shellcheck disable=SC2034 # _init_completion sets all of these.
    local cur prev words cword split
    _init_completion -s || return
    local program=${words[0]/#\~/$HOME} command=${words[1]}

    if ((cword == 1)) || [[ $command == help ]]; then
        _stoker_offer "$("$program" --help 2>/dev/null |
            sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p')"
        [[ $cur == -* ]] && _stoker_offer "--help --version"
        return
    fi

    local letter name value names=
    while IFS=, read -r letter name value; do
        names+=" $name"
        [[ $value && ($prev == "$name" || $prev == "$letter") ]] || continue
        case $value in
        *\|*) _stoker_offer "${value//|/ }" ;;
        DIR) _filedir -d ;;
        N | S | NAME) ;;
        *) _filedir ;;
        esac
        return
    done < <(_stoker_options "$program" "$command")

    if [[ $cur == -* ]]; then
        _stoker_offer "$names"
    elif [[ $command == ops ]]; then
        _stoker_offer "$("$program" ops -q 2>/dev/null | sed -n 's/^\([a-z0-9_]\+\)  .*/\1/p')"
    elif [[ $("$program" "$command" --help 2>/dev/null) == *PIPELINE* ]]; then
        local recipes word
        recipes=$("$program" info 2>/dev/null | sed -n '/^Recipes:/,/^$/s/^  \([^ ]*\) .*/\1/p')
        _filedir
        for word in "${words[@]:2:cword-2}"; do
            [[ $'\n'$recipes$'\n' == *$'\n'"$word"$'\n'* ]] && return
        done
        _stoker_offer "$recipes"
    fi
}

complete -F _stoker stoker
