# What the lines that we type at the prompt call. They only prepare: each line goes on with `eval $__wx`,
# so that the rest runs at top level.
# No pattern here holds a variable: zsh would keep for good one that a Ctrl-C left unexpanded.

# __wt RUN SIZE [MODE [LENGTH CHARACTER]]
# bash copies a function at each call. So the bulk is in __wt_take, which it copies while the lines are on their way.
__wt() {
    __wt_status=$? __wx=
    [ "${1%%.*}" = "$__wt_shell" ] || return 1
    case $- in *a*) __wt_stop_exporting;; esac
    case $__wt_abandoned$__wt_owed in ?*) __wt_recover;; esac
    case $# in 5) __wt_is_locale_fit "$4" "$5" || { __wt_refuse "$1;locale"; return; };; esac
    __wt_serial=${1#*.} __wt_reading=yes
    case ${BASH_VERSION-} in [34].*) __wt_unblock;; esac
    # A filter may refuse a line with Ctrl-C. That must not end the reading while more lines are on their way.
    case $2 in *.*) __wt_sane_modes -isig;; esac
    # Where IFS is read-only, this fails in place of the `read`, which would leave the lines for the prompt to run.
    IFS= "$__wt_builtin" printf "$__wt_marker" '' "reading;$1" >&0
    __wt_take "$@"
}

# Reads the command, and leaves in $__wx the code that runs it.
__wt_take() {
    __wt_mode=${3-run} __wt_quit= __wt_forking=
    case $2 in *.*) __wt_read_lines "$2";; *) __wt_read_line "$2";; esac || { __wt_refuse "$1;lines"; return; }
    __wt_reading= __wt_run=$1 __wx=$__wt_frame
    __wt_remember
    # The run starts with the last one's status, which must not pass for a new stop.
    case $__wt_status in 128 | 14[5-8]) __wt_has_stopped || :;; esac
    case $__wt_mode:$__wc in
        job:* | *[\;\&\|\`\(]* | *\$*PAGER* | *'
'*) __wt_prepare;;
        *) case "$__wc " in
            :\ * | true\ * | false\ * | cd\ * | pwd\ * | echo\ * | printf\ * | export\ * | unset\ *) ;;
            *) __wt_prepare;;
        esac;;
    esac
    case $__wt_flags$- in *[aevx1]*) __wx="$__wt_before; $__wx";; esac
    __wt_arm "$__wx"
}

# What a lone builtin can do without.
__wt_prepare() {
    __wt_forking=yes
    # The daemon resets the modes only after our next line, whose echo it would not know in capitals.
    case $__wc in *olcuc* | *lcase*) __wt_own=;; esac
    # A trap on INT would take the daemon's signal.
    case " $__wc" in *[!\'\"]trap\ *INT*) __wt_guarding=yes;; esac
    case $__wt_mode:$__wc in job:*) ;; *) __wt_shield;; esac
    case $__wt_mode:$__wt_guarding in job:*) __wt_make_job;; lent:*) ;; *:yes) __wt_guard;; esac
    __wt_hide_pagers
}

# __wt_ask KEY STAMP [VARIABLE...]
__wt_ask() {
    __wt_status=$? __wt_key=$1 __wt_stamp=$2 __wt_names=
    shift 2
    case $- in *a*) __wt_stop_exporting;; esac
    # dash and ash have no prompt hook to do this after Ctrl-C.
    case $__wt_hiding in ?*) __wt_show_pagers;; esac
    for __wt_name; do __wt_names="$__wt_names $__wt_name"; done
    __wt_arm "$__wt_context"
}

# The shell's first exported variables and aliases. A site's grant holds in any shell that still has its own.
case ${__wt_first_exports+set}${__wt_old-} in '') __wt_first_exports=$(export -p; alias);; esac

# Takes out of such a listing the variables that the shell, or our hooks, change by themselves.
__wt_lasting() {
    command grep -Ev '^[a-z]+( -[^ ]+)* (_|__w[^=]*|(OLD)?PWD|PS[01]|PROMPT_COMMAND|LINES|COLUMNS)(=|$)' || :
}

# $__wx has no quotes round it, so it must come through field splitting and globbing.
__wt_arm() {
    __wx='eval "$__wy"' __wy=$1
    case ${IFS-} in *[eval\"\$_wy]*) __wt_ifs=$IFS IFS= __wy="IFS=\$__wt_ifs; $1";; esac
}

# `set -a` would export our variables, and our `sudo`, which does not work in another shell.
__wt_stop_exporting() { set +a; __wt_flags=${__wt_flags}a; }

__wt_refuse() { __wt_reading=; __wt_mark "refused;$1"; __wt_arm '__wt_last && :'; }
__wt_over() { return "$?"; }

__wt_is_locale_fit() {
    set -- "$1" "$("$__wt_builtin" printf %b "$2")"
    case ${#2} in 1 | "$1") ;; *) return 1;; esac
}

# A trapped signal cuts `read` short, and what we left unread would be run by the shell.
__wt_read() {
    __wl= __wt_part=
    until IFS= "$__wt_builtin" read -r __wt_part; do
        # After an error, the variable is as it was.
        __wl=$__wl$__wt_part __wt_part=
        [ -t 0 ] || return 1
    done
    __wl=$__wl$__wt_part
    case $__wl in *'__wt_over '*)
        [ "${__wl##*__wt_over }" != "$__wt_serial" ] || return 1
        case $__wl in ' __wt_over <<'*) __wt_read;; esac;;
    esac
}

__wt_read_line() {
    __wt_read && __wc=$__wl || return 1
    while __wt_read; do set -- none; done
    [ "$__wl:${#__wc}" = " __wt_over $__wt_serial:$1" ]
}

# When the terminal's reader is behind, Linux keeps up to 4 KB of echo back, and sends what fits at each write.
# It would land in the command's output. Room comes 256 bytes at a time or more, and costs two writes at most.
__wt_flush_echo() {
    __wt_writes=0
    while [ $((__wt_writes += 1)) -le 32 ]; do "$__wt_builtin" printf ' ' >&0; done
}

__wt_read_lines() {
    __wc=$(
        LC_ALL=C __wt_count=0 __wt_size=0 __wt_format=%s
        while __wt_read; do
            __wt_count=$((__wt_count + 1)) __wt_size=$((__wt_size + ${#__wl}))
            # bash 3.2 needs the opening brackets here.
            case $__wl in
                (__wt+*) "$__wt_builtin" printf %b "${__wl#__wt+}";;
                (*) "$__wt_builtin" printf "$__wt_format" "$__wl";;
            esac
            __wt_format='\n%s'
        done
        __wt_flush_echo
        [ "$__wl:$__wt_count.$__wt_size" = " __wt_over $__wt_serial:$1" ]
    ) && set -- 0 || set -- 1
    __wt_sane_modes
    return "$1"
}
