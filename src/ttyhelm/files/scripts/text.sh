# More verbs, which read and change a text file where it is. They stand on those of verbs.sh.

# real PATH: with links resolved. The directories at its end need not exist.
real() {
    if [ -L "$1" ]; then follow "$1" && set -- "$real" || return; fi
    above=${1%/*} below=${1##*/}
    until exists "$above/" || [ "$above" = . ]; do below=${above##*/}/$below above=${above%/*}; done
    physical "$above/" && printf '/%s' "$below"
}

# view PATH HASHED COUNTED LIMIT TAIL [LINES]: its real path, record, digest, number of lines, and some of them.
# HASHED and COUNTED are the greatest sizes at which those two are worth their time. The digest comes before the
# lines, so a change in between makes it stale, and never makes what was read look fresh.
view() {
    (real "$1") || return
    printf '\0'
    [ -e "$1" ] || return 0
    found=$(stat -L $format "$record" "$1") && printf '%s\n\0' "$found" && [ -f "$1" ] || return 0
    head -c 1 "$1" >/dev/null || return
    found=${found#* }
    [ "${found%% *}" -gt "$2" ] || digest "$1"
    printf '\0'
    [ "${found%% *}" -gt "$3" ] || grep -c '' "$1"
    printf '\0'
    tail -n "$5" "$1" | if [ "$6" ]; then head -n "$6"; else cat; fi | head -c "$4"
}

holds() { case $(digest "$1") in "$2 "*) ;; *) return 1;; esac; }

# splice PATH PART OLD NEW HEAD TAIL MIDDLE: keeps HEAD bytes and those from TAIL on, with base64 between.
# OLD and NEW are digests, and OLD is empty for a new file. Prints done, changed or damaged.
splice() (
    path=$1 part=$2 old=$3 new=$4
    trap 'rm -f "$part"' EXIT
    trap 'exit 1' HUP INT TERM
    if [ "$old" ]; then
        [ -w "$path" ] || { echo 'Permission denied' >&2; exit 1; }
        # The copy is for its mode, owner and extended attributes.
        cp -a "$path" "$part" 2>/dev/null && alike=yes || { alike=; rm -f "$part"; umask 077; }
    else
        mkdir -p "${path%/*}/" || exit
    fi
    {
        [ "$5" = 0 ] || head -c "$5" "$path"
        printf '%s\n' "$7" | base64 -d
        [ -z "$old" ] || tail -c +"$6" "$path"
    } | cat >"$part" || exit
    holds "$part" "$new" && verdict= || verdict=damaged
    if [ "$old" ]; then holds "$path" "$old"; else ! exists "$path"; fi || verdict=changed
    [ -z "$verdict" ] || { echo $verdict; exit; }
    if [ "$old" ]; then rename || overwrite; else mv "$part" "$path"; fi && echo done
)

# Readers never see half of a file that is renamed. But that would part it from its other links, and from an
# owner that we cannot give, and it fails on a file that is mounted.
rename() {
    [ "$alike" ] && [ "$(find "$path" -links 1)" ] &&
        [ "$(stat $format $owner "$path")" = "$(stat $format $owner "$part")" ] &&
        chmod "$(stat $format $permissions "$path")" "$part" && mv -f "$part" "$path"
} 2>/dev/null

overwrite() {
    trap '' HUP INT TERM
    (umask 077 && cat "$path" >"$part.old") || { rm -f "$part.old"; return 1; }
    cat "$part" >"$path" && holds "$path" "$new" && rm -f "$part.old" && return
    cat "$part.old" >"$path" && rm -f "$part.old" || echo "its old contents are in $part.old" >&2
    return 1
}
