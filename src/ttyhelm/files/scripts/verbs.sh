# What the daemon can ask of the far side. serve.sh loads this as its first request, and has set t, $h and $e.
# Every path starts with / or ./, so none is taken for an option.
unset CDPATH TAR_OPTIONS GZIP
asked= part= stored= force= packs= rest=0 pause=0

# $strong checks whole files. OpenSSL is first, as it is several times faster than the others.
for strong in "openssl dgst -sha256 -r" sha256sum "shasum -a 256" md5sum; do
    case $(: | $strong) in e3b0c44298fc1c14*) break;; esac
done

if stat -c %f / >/dev/null; then
    format=-c record='%f %s %Y %n//' permissions=%a owner=%u:%g
else
    format=-f record='%Xp %z %m %N//' permissions=%Lp owner=%u:%g
fi

# Unbroken lines are fewer writes, and cat gathers those of a base64 that cannot make them.
if base64 -w0 </dev/null; then encode() { base64 -w0; }; else encode() { base64 | cat; }; fi

# Replies

# reply ID COMMAND...: the command runs twice, side by side, so that no file is needed for its sum.
# It is inside an escape sequence that terminals ignore, so that a web terminal's page does not draw it.
reply() {
    printf '\033]7771;<%s:' "$1"
    shift
    sum=$({ if [ "$packs" ]; then "$@" | gzip -3 | encode; else "$@" | encode; fi >&3; } </dev/null | "$@" | $h)
    printf ':%s>\007' "${sum%% *}"
}

# pack ID COMMAND...: a reply that is compressed if its start shrinks. Each failure puts the next try off further.
pack() {
    if [ $rest != 0 ]; then
        rest=$((rest - 1))
    elif [ $( (shift; "$@") </dev/null | head -c 16384 | gzip -1 | wc -c) -lt 13000 ]; then
        packs=yes pause=0
    else
        rest=$pause pause=$((pause < 7 ? 2 * pause + 1 : 7))
    fi
    reply "$@"
    packs=
}

# ask ID QUESTION COMMAND...: its output, status and complaint. Asked again, it is not run again.
ask() {
    id=$1 question=$2
    shift 2
    [ "$question" = "$asked" ] ||
        answer=$({ complaint=$("$@" 2>&1 >&4); printf '\0%s %s' $? "$complaint"; } </dev/null 4>&1 | base64)
    asked=$question
    reply "$id" recall
}

recall() { printf '%s\n' "$answer" | base64 -d; }

# Looking

probe() {
    printf '%s\n' "$strong" "$(umask)"
    for tool in cat chmod find grep gzip head mkdir mv readlink rm stat tail tar tee touch wc xargs; do
        command -v $tool >/dev/null || printf '%s ' $tool
    done
}

# Some shells' cd does not say why it failed.
enter() { stat "$1/." >/dev/null && cd -P "$1"; }

# physical DIRECTORY: enters it, and gives a path to it without links. The links of a process in /proc have to stay:
# its root may be a container's, and /proc/self and /proc/net lead to this very process, which will be gone.
physical() {
    case $1 in /*) written=$1;; *) written=$PWD/${1#./};; esac
    enter "$1" || return
    case $written:$PWD in /proc/[0-9]*|*:/proc/[0-9]*) ;; *) [ "$PWD" -ef . ] && written=$PWD/;; esac
    written=${written%/}
    printf %s "${written:-/}"
}

# follow LINK: sets $real to the path that it leads to.
follow() {
    real=$(readlink -f "$1" && echo .) && real=${real%?.} || real=$1
    [ ! -e "$1" ] || [ "$real" -ef "$1" ] || { echo 'it is a link to a file that has no path here' >&2; return 1; }
}

physical_variable() { eval "set -- \"\$$1\""; [ "$1" ] && physical "$1"; }

exists() { [ -e "$1" ] || [ -L "$1" ]; }

list() {
    [ -d "$1" ] || { stat $format "$record" "$1"; return; }
    # An entry may vanish meanwhile.
    enter "$1" && { find . -mindepth 1 -maxdepth 1 -exec stat $format "$record" {} + || [ -r . ]; }
}

# survey PATH...: the records of what they lead to. Then for each, the physical path of the directory that it is in,
# or nothing if it is itself a directory or the file before it was in the same one: a glob may give thousands.
survey() {
    printf '%s\0' "$@" | xargs -0 stat -L $format "$record" || return
    known=
    for path; do
        printf '\0'
        [ -d "$path" ] || [ "${path%/*}/" = "$known" ] || { known=${path%/*}/; (physical "$known"); } || return
    done
}

# walk DIRECTORY: its physical path, then the records of all that it leads to.
walk() { physical "$1" && printf '\0' && find -L . -exec stat -L $format "$record" {} +; }

# match PATTERN: the paths that it stands for, or nothing if it is itself one. An unquoted variable is only globbed.
match() {
    exists "$1" && return
    IFS=
    for path in $1; do ! exists "$path" || printf '%s\0' "$path"; done
}

# Reading

slice() { dd if="$1" bs=1048576 skip="$2" count=1; }

sum_of() { "$@" | $h; }

join() { printf '%s\0' "$@" | xargs -0 cat; }

readable() { printf '%s\0' "$@" | xargs -0 head -c 1 >/dev/null; }

digest() { if [ $# = 1 ]; then $strong <"$1"; else join "$@" | $strong; fi; }

# digest_start BYTES COMMAND...
digest_start() { bytes=$1; shift; "$@" | head -c "$bytes" | $strong; }

# Reading what does not stay still. A SOURCE is a path, or the number of a file that is held.

# piece SOURCE INDEX BYTES: the start of a slice.
piece() {
    case $1 in /*) slice "$1" "$2";; *) held "$1" | tail -c +$(($2 * 1048576 + 1));; esac | head -c "$3"
}

# heads [SOURCE BYTES]...: as join, with only so much of each.
heads() {
    while [ $# != 0 ]; do
        case $1 in /*) head -c "$2" "$1";; *) held "$1";; esac
        shift 2
    done
}

# count LIMIT PATH...: how many bytes they give. A complaint counts too, so that it is looked into.
count() { bytes=$1; shift; join "$@" 2>&1 | head -c "$bytes" | wc -c; }

# hold NUMBER PATH LIMIT: reads it into a variable, only once. A ! there says that this failed.
hold() {
    eval "[ \"\${held$1+set}\" ]" && return
    copy=$({ { head -c "$3" "$2" || echo ! >&4; } | base64; } </dev/null 4>&1)
    eval "held$1=\$copy"
}

held() { eval "printf '%s\\n' \"\$held$1\"" | base64 -d; }

# held_sizes [NUMBER PATH]...
held_sizes() {
    while [ $# != 0 ]; do
        eval "copy=\$held$1"
        case $copy in *!*) head -c 1 "$2" >/dev/null; return 1;; esac
        held "$1" | wc -c
        shift 2
    done
}

# Writing

# The physical directory that is to be written in, and the name there unless PATH is that directory.
locate() {
    [ -d "$1" ] && { physical "$1"; return; }
    if [ -L "$1" ]; then follow "$1" && set -- "$real" || return; fi
    physical "${1%/*}/" && printf '\0%s' "${1##*/}"
}

# obstacle FORCE PATH...: the kind and path of the first thing in the way. A directory's path ends with /.
obstacle() {
    force=$1
    shift
    for path; do
        exists "${path%/}" || continue
        if [ -d "$path" ]; then kind=directory; elif [ -f "${path%/}" ]; then kind=file; else kind=other; fi
        case $kind:$force:$path in directory:*/) continue;; *:*/) ;; file:force:*) continue;; esac
        printf '%s %s' $kind "$path"
        return
    done
}

# claim STEM PART: takes over what an earlier try left, and gives its record. One that is still going on then fails.
# Its part file goes first, so an upload that still has its own knows that nothing else of it was touched.
claim() {
    for old in "$1"*.part; do
        [ -f "$old" ] && [ ! -L "$old" ] && [ -O "$old" ] && mv -f "$old" "$2" &&
            mv "$old.d" "$2.d" && rm -rf "$2.d"
    done 2>/dev/null
    describe "$2"
}

describe() { stat $format "$record" "$1" 2>/dev/null || :; }

# renew PART BYTES: makes it a new file with its first bytes, or an empty one if there is no room for a copy.
# The earlier try may have the old one open, and go on writing. No tool that appends makes a file of this mode.
renew() (
    umask 077
    set -C
    [ "$2" != 0 ] && head -c "$2" "$1" 2>/dev/null >"$1.d" || { rm -f "$1.d" && printf '' >"$1.d"; } || exit
    chmod 700 "$1.d" 2>/dev/null
    mv -f "$1.d" "$1" && stat $format "$record" "$1"
)

truncate_at() { [ -f "$1" ] && dd if=/dev/null of="$1" bs=1048576 seek="$2"; }

# Fails, with the cause, if there is no room for so many more bytes.
rewind() {
    stat "$1" >/dev/null && truncate_at "$1" "$2" 2>/dev/null &&
        head -c "$3" /dev/zero | cat >>"$1" && truncate_at "$1" "$2"
}

# put SUM ID INDEX UNITS [packed]: the block follows.
put() {
    if is_next "$3"; then
        settle "$2" "$1" "$({ take "$4" 2>/dev/null | decode "$5" | tee -a "$part" | $h; } 2>&1)"
    else
        (take "$4" >/dev/null)
        printf '<%s::0>' "$2"
    fi
}

decode() { if [ "$1" ]; then base64 -d | gzip -d; else exec base64 -d; fi; }

# Looking for Ctrl-C in a block would halve the terminal's speed. The pipe is let go of first, so that the
# programs behind it finish while stty starts.
take() {
    stty -isig
    t 16384 "$1"
    exec >/dev/null
    stty isig
}

# check ID SUM INDEX: the block has come by another way.
check() {
    if is_next "$3"; then settle "$1" "$2" "$(slice "$part" "$3" | $h)"; else printf '<%s::0>' "$1"; fi
}

is_next() { [ "$1" ] && [ "$1" = "$stored" ] && [ -f "$part" ]; }

# settle ID SUM FOUND: after a bad block, none is taken until a rewind.
settle() {
    case $3 in
        "$2 "*) stored=$((stored + 1)); printf '<%s::%s>' "$1" "$e";;
        *) truncate_at "$part" "$stored"; stored=; printf '<%s::0>' "$1";;
    esac
}

mark() { printf %s "$2" >"$1"; }

measure() { stat $format "$record" "$1" && digest "$1"; }

# unpack PART [-m]: the digest of the files, as they are on the disk.
unpack() {
    mkdir -m 700 "$1.d" && cd "$1.d" && umask 0 && tar -x -o $2 -f "$1" && xargs -0 cat <list | $strong
}

# replace NEW OLD [preserve]: as if OLD were written to, given $force. A link is followed, and the owner and mode stay.
replace() {
    if [ -L "$2" ]; then follow "$2" && set -- "$1" "$real" "$3" || return; fi
    if [ -f "$2" ]; then
        [ "$force" ] || { echo 'File exists' >&2; return 1; }
        chown "$(stat $format $owner "$2")" "$1" 2>/dev/null
        [ "$3" ] || chmod "$(stat $format $permissions "$2")" "$1" 2>/dev/null
    fi
    mv -f "$1" "$2"
}

# place PART PATH MODE [TIME]
place() {
    if [ "$4" ]; then
        chmod "$3" "$1" && TZ=UTC0 touch -c -t "$4" "$1" || return
    else
        chmod "$3" "$1" 2>/dev/null
    fi
    replace "$1" "$2" "$4"
}

merge() (
    from=$1 to=$2 preserve=$3
    [ -d "$to" ] || { mv "$from" "$to"; exit; }
    set --
    for path in "$from"/* "$from"/.[!.]* "$from"/..?*; do
        if [ -d "$path" ] && [ -d "$to/${path##*/}" ]; then
            merge "$path" "$to/${path##*/}" "$preserve" || exit
        elif [ -f "$path" ] && [ -f "$to/${path##*/}" ]; then
            replace "$path" "$to/${path##*/}" "$preserve" || exit
        elif [ -e "$path" ]; then
            set -- "$@" "$path"
            [ $# -lt 100 ] || { mv -f "$@" "$to/" || exit; set --; }
        fi
    done
    [ $# = 0 ] || mv -f "$@" "$to/"
)

discard() { rm -rf "$1" "$1.d"; }
