#compdef stoker
# Completion of the stoker command for zsh, read from its own help so that it is never stale.

local program=${~words[1]} command=$words[2] help line action
local -a items options match mbegin mend

if ((CURRENT == 2)) || [[ $command == help ]]; then
    items=(${(f)"$($program --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\)  */\1:/p')"})
    _describe command items
    return
fi

help=$($program $command --help 2>/dev/null) || return
# The description of a long option is on the line after it.
for line in ${(f)${help//$'\n'${(l:26:):-}/  }}; do
    [[ $line =~ '^  (-[a-z]|  )[, ] (--[a-z-]+) ([^ ]*) +(.*)' ]] || continue
    case $match[3] in
    '') action= ;;
    *\|*) action=":choice:(${match[3]//|/ })" ;;
    DIR) action=':folder:_files -/' ;;
    N | S | NAME) action=":$match[3]: " ;;
    *) action=':file:_files' ;;
    esac
    options+=("${match[2]}${action:+=}[${match[4]//]/\\]}]$action")
    [[ $match[1] == -? ]] && options+=("${match[1]}${action:++}[${match[4]//]/\\]}]$action")
done

if [[ $command == ops ]]; then
    items=($($program ops -q | sed -n 's/^\([a-z0-9_]\{1,\}\)  .*/\1/p'))
    options+=("1:operator:($items)")
elif [[ $help == *PIPELINE* ]]; then
    items=($($program info | sed -n '/^Recipes:/,/^$/s/^  \([^ ]*\) .*/\1/p'))
    options+=("1:pipeline:{_alternative 'recipes:recipe:($items)' 'files:file:_files'}")
    options+=('2:source:_files')
fi
shift words
((CURRENT--))
_arguments -S $options
