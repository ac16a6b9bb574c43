"""Shell functions that stand in front of two of bashkit's builtins.

bashkit's `mv` moves a link onto the file that it points to, and so loses that file. Its `mkdir -p`
makes the target of a dangling link. Real bash refuses both.
"""

MENDS = r"""
_is_same_file() {
    if [ -L "$2" ]; then [ "$1" = "$2" ]; return; fi
    [ -e "$1" ] && [ "$(readlink -f -- "$1")" = "$(readlink -f -- "$2")" ]
}

mv() {
    if [ "$#" -lt 2 ]; then command mv "$@"; return; fi
    local word target is_refused=0 kept=() last="${*: -1}"
    for word in "${@:1:$#-1}"; do
        target="$last"
        if [ -d "$last" ]; then target="$last/${word##*/}"; fi
        if _is_same_file "$word" "$target"; then
            echo "mv: '$word' and '$target' are the same file" >&2
            is_refused=1
        else
            kept+=("$word")
        fi
    done
    if [ "$is_refused" = 0 ]; then command mv "$@"; return; fi
    if [ "${#kept[@]}" != 0 ]; then command mv "${kept[@]}" "$last"; fi
    return 1
}

mkdir() {
    local word
    for word in "$@"; do
        word="$word/"
        while [[ "$word" == */* ]]; do
            word="${word%/*}"
            if [ -L "$word" ] && [ ! -d "$word" ]; then
                echo "mkdir: cannot create directory '$word': File exists" >&2
                return 1
            fi
        done
    done
    command mkdir "$@"
}
"""
