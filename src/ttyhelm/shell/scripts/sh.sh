# For dash and BusyBox ash. With a plain `eval`, a syntax error would drop the rest of the line.
__wt_frame="__wt_start && :; command eval \"\$__wc\"; $__wt_after"

# A Ctrl-C can come while the CHLD trap is lifted.
__wt_lifted=
__wt_remember() { case $__wt_lifted in ?*) __wt_watch;; esac; }

# ash must be told that the marker takes no room, and dash would print the brackets.
[ -z "${BB_ASH_VERSION-}" ] || __wt_ps1="\\[$__wt_ps1\\]"
__wt_hook() { __wt_hook_ps1; }

trap '{ __wt_leave "$?"; } 2>/dev/null' EXIT

# These shells have no ERR trap, but run a CHLD trap before their next command. The last word keeps $_ as it was.
__wt_watch() { __wt_lifted=; trap '{ __wt_child "$?" "${_-}"; } 2>/dev/null' CHLD; }
__wt_child() {
    case $__wt_lifted in asking) __wt_lifted=yes; return 0;; esac
    case $1 in 131 | 14[5-8]) __wt_lifted=yes; trap - CHLD;; *) return 0;; esac
    if __wt_was_forced "$1"; then __wt_abandon "$1"; fi
    __wt_watch
}

# dash has neither jobs nor traps in $(...).
__wt_capture() {
    __wt_text= __wt_file=$(mktemp || mktemp -p /dev/shm) || return 0
    "$@" >|"$__wt_file" || :
    __wt_text=$(command cat "$__wt_file"; command rm -f "$__wt_file")
}
__wt_has_stopped() { __wt_capture jobs -l %+; __wt_is_new_stop "$__wt_text"; }
__wt_save_traps() {
    __wt_capture trap
    case $__wt_text in *"' INT"*) __wt_traps=$__wt_text;; esac
    # Having told us of the stop, the shell would not say so at its prompt.
    [ "$__wt_status" = 131 ] || jobs %+ >/dev/tty || :
    __wt_watch
}

# With a CHLD trap, the end of any background job would cut `read` and `wait` short.
# `kill` gives 2 if there is no job. A signal to ourselves shows whether the trap is still ours to lift.
__wt_undisturbed() {
    command kill -0 %+ 2>&- || case $? in 2) command "$@"; return;; esac
    __wt_lifted=asking
    command kill -CHLD "$$" 2>&- || :
    case $__wt_lifted in asking) __wt_lifted=; command "$@"; return;; esac
    trap - CHLD
    command "$@" && set -- 0 || set -- "$?"
    __wt_watch
    return "$1"
}
__wt_untraced() { local -; set +x; __wt_undisturbed "$@" 2>&9 9>&-; }

# In an older dash, `IFS= read` would leave IFS empty if `read` were a function.
__wt_probe() { local -; }
__wt_text=
if __wt_text=kept __wt_probe 2>/dev/null && [ -z "$__wt_text" ] && __wt_capture trap; then
    case $__wt_text$(type read wait) in *CHLD* | *function* | *alias*) ;; *)
        for __wt_text in read wait; do
            eval "$__wt_text() { case \$-\${!-} in
                *x*) { __wt_untraced $__wt_text \"\$@\"; } 9>&2 2>/dev/null;;
                *[0-9]) __wt_undisturbed $__wt_text \"\$@\";;
                *) command $__wt_text \"\$@\";;
            esac; }"
        done
        __wt_watch;;
    esac
fi
