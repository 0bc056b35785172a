# For dash and BusyBox ash. With a plain `eval`, an error of the shell's own drops the rest of the line, and only
# the prompt tells the status. But under `command`, a subshell of ash's that meets such an error never ends.
case $({ command eval '(: "${__wt_unset?}")'; command echo back; } 2>/dev/null) in back) __wt_catch=command;; *) __wt_catch=;; esac
__wt_frame="__wt_start && :; $__wt_catch eval \"\$__wc\"; $__wt_after"

# After Ctrl-C, the last run's trap is still there.
__wt_watching=
__wt_remember() { __wt_unwatch; case $__wc in *trap*ERR*) __wt_had_err_trap=yes;; esac; }

# ash must be told that the marker takes no room, and dash would print the brackets.
[ -z "${BB_ASH_VERSION-}" ] || __wt_ps1="\\[$__wt_ps1\\]"
__wt_hook() {
    __wt_unwatch
    __wt_hook_ps1
}

# Nothing keeps these shells from leaving once errexit has acted. A new one in its place keeps the
# login. The daemon learns that ours is gone, as its functions and unexported variables are.
trap '{ __wt_exit "$?"; } 2>/dev/null; set +e; [ -z "$__wt_heir" ] || exec "$__wt_heir" -i' EXIT
__wt_heir=
__wt_exit() {
    case " ${__wc-}" in *[!a-z\(\'\"]exit*) ;; *)
        case $1:$-:$__wt_run in [1-9]*:*e*:?*)
            __wt_status=$1
            set +aevx
            # Its status says nothing: once a signal has dropped a line, it is the one that the shell is leaving with.
            __wt_heir=$(command -v "${0#-}" || command -v sh) || :
            [ -z "$__wt_heir" ] || __wt_end;;
        esac;;
    esac
    __wt_leave "$1"
}

# `command` catches an error of the shell's own, but errexit would then act on its status. Testing that status
# turns errexit off within an `eval`, though not within a file.
__wt_shield() {
    case $__wt_catch:$__wc in :* | *9[\<\>]* | *[\<\>]\&9*) return 0;; esac
    case $__wc in *set\ -* | *source\ * | '. '* | *[\;\&\ $__wt_newline]'. '*) ;; *)
        # Uncut, the search for the first word's end would take the square of its length.
        __wt_capture printf '%.200s\n' "$__wc"
        __wt_capture command type "${__wt_text%%[ ;$__wt_newline]*}"
        case $__wt_text in *' function'*) ;; *) return 0;; esac;;
    esac
    [ ! -e /dev/fd/9 ] || return 0
    __wt_capture echo readable
    case $__wt_text in *readable*) __wx=$__wt_shielded;; esac
}
__wt_shielded="{ __wt_start && :; command . /dev/fd/9 && { :; } 2>/dev/null; } 9<<'END'
eval \"\$__wc\" 9<&-
END
$__wt_after"

# We set no ERR trap: once ash has run one, each later trap puts that old status in $?. These shells run
# a CHLD trap before their next command. The last word keeps $_ as it was.
__wt_guard() {
    if __wt_would_notice; then
        __wt_mark unguarded
    else
        case $__wc in *';'* | *'||'* | *"$__wt_newline"*) __wt_watch;; esac
    fi
}
__wt_watch() { __wt_watching=yes; trap '{ __wt_check "$?" 0 "${_-}"; } 2>/dev/null' CHLD; }
__wt_unwatch() { case $__wt_watching in ?*) __wt_watching=; trap - CHLD;; esac; }

# With the trap, the end of a background job cuts short `read`, `wait` and the opening of a FIFO.
# What a function or a sourced file does cannot be seen.
__wt_would_notice() {
    local - IFS=" ;&|()<>'\"$__wt_newline	" __wt_word __wt_busy=
    set -f
    [ -z "${__wt_had_err_trap-}" ] || return 0
    case $__wc in *CHLD* | *trap | *'trap'[\;\|\>\)$__wt_newline]* | *'trap '[\|\>]*) return 0;; esac
    case " $__wc " in *[!\&\<\>]\&[!\&]*) __wt_busy=yes;; *) ! command jobs %+ >/dev/null 2>&1 || __wt_busy=yes;; esac
    case $__wt_busy$__wc in yes*[\<\>]*\$*) return 0;; esac
    # `type` repeats each word, and would wait for ever once that has filled the pipe of __wt_capture.
    [ ${#__wc} -lt 8000 ] || return 0
    set -- $__wc
    [ $# -lt 200 ] || return 0
    case " $__wc" in *[\;\&\|$__wt_newline]'. '* | *[\;\&\|$__wt_newline]' . '* | ' . '*) return 0;; esac
    for __wt_word; do
        case $__wt_busy:$__wt_word in
            *:eval | *:source | yes:read | yes:wait | yes:mkfifo) return 0;;
            yes:*) [ ! -p "$__wt_word" ] || return 0;;
        esac
    done
    __wt_capture __wt_survey "$@"
    case $__wt_text in *"' ERR"*) __wt_had_err_trap=yes; return 0;; esac
    case $__wt_text in *"' CHLD"* | *"' SIGCHLD"* | *' function'* | *' an alias'*) return 0;; esac
    return 1
}
__wt_survey() { trap; command type "$@"; }

# dash has neither jobs nor traps in $(...). A here-document is a pipe, which Linux lets us write to as well.
__wt_capture() {
    __wt_text=
    "$@" >/dev/fd/9 || :
    while IFS= command read -r __wt_line <&9; do __wt_text=$__wt_text$__wt_line$__wt_newline; done
} 2>/dev/null 9<<END
END

# The same, for text that may be more than the pipe holds. Another process drains it, unknown to our CHLD trap.
__wt_capture_long() {
    [ -z "$__wt_watching" ] || trap - CHLD
    {
        { ({ __wt_text=$(command -p cat); command printf '%s\n' "$__wt_text"; } <&7 6>&- &) >/dev/fd/8; "$@" >&6 || :; } 6>/dev/fd/7
        __wt_text=
        while IFS= command read -r __wt_line <&8; do __wt_text=$__wt_text$__wt_line$__wt_newline; done
    } 2>/dev/null 7<<END 8<<END
END
END
    [ -z "$__wt_watching" ] || __wt_watch
}

__wt_has_stopped() { __wt_capture_long command jobs -l %+; __wt_is_new_stop "$__wt_text"; }
__wt_save_traps() {
    __wt_unwatch
    __wt_capture trap
    case $__wt_text in *"' INT"*) __wt_traps=$__wt_text;; esac
    # Having told us of the stop, the shell would not say so at its prompt.
    [ "$__wt_status" = 131 ] || command jobs %+ >/dev/tty || :
}
