# shellcheck shell=bash
# bash completion for rowfs(1)

_rowfs() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} choices=
    if [ "$COMP_CWORD" = 1 ]; then
        choices=$(printf '%s\n' mount unmount submit status run --help --version)
    elif [[ $word == -* ]]; then
        choices=$(echo --help && "$1" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -En 's/^  (-., )?(--[a-z-]+).*/\2/p')
    elif [ "${COMP_WORDS[1]}" = status ] && [ -d "$previous/jobs" ]; then
        choices=$(command ls "$previous/jobs")
    elif [ "${COMP_WORDS[1]}" != mount ] && [ "${COMP_WORDS[1]}" != run ] && [ "$COMP_CWORD" = 2 ] && [ -z "$word" ]; then
        choices=$(findmnt -ln -t fuse.rowfs -o TARGET)
    fi
    # Names are matched here, as compgen would expand them.
    COMPREPLY=()
    local choice
    while IFS= read -r choice; do
        if [[ -n $choice && $choice == "$word"* ]]; then COMPREPLY+=("$choice"); fi
    done <<<"$choices"
}

complete -o default -o filenames -F _rowfs rowfs
