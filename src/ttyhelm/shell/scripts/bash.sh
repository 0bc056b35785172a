__wt_frame="__wt_start && :; eval \"\$__wc\"; $__wt_after"

__wt_remember() {
    history -s -- "$__wc"
    # The ERR trap misses a program in a condition or a loop. Anything but a plain command may hold one.
    case $__wt_mode:$__wc in
        job:*) ;;
        *[\;\&\|$'\n']* | *:.\ * | *:source\ * | *:eval\ *) __wx="$__wt_watch; $__wx";;
        *) ! declare -F -- "${__wc%% *}" >/dev/null || __wx="$__wt_watch; $__wx";;
    esac
}

# A CHLD trap would be simpler, but makes bash 5.2 fail to parse `$(a) $(b)`.
# This is for the top level, as a function does not see these traps. The last word keeps $_ as it was.
__wt_watch='[[ $__wt_flags == *v* || $- == *T* || ${BASH_XTRACEFD-}$(trap -p DEBUG RETURN) ]] ||
{ __wt_second= __wt_jobs=; set -T; trap "$__wt_stepper" DEBUG; }'
__wt_stepper='{ __wt_step "$?" "$_"; } 2>/dev/null'

# Steps aside when the run ends, before a command that would notice, and in a tight loop, which it would slow.
__wt_step() {
    [[ $__wt_second == "${SECONDS-0}" ]] || __wt_second=${SECONDS-0} __wt_steps=200
    case $BASH_SUBSHELL:$((__wt_steps -= 1)) in [1-9]* | 0:0) __wt_unwatch; return 0;; esac
    case $BASH_COMMAND in __wt_status=* | __wt_prompt* | '__wt '*) __wt_unwatch; return 0;; esac
    case $1 in 131 | 14[5-8]) __wt_check "$1";; *) ! __wt_has_new_job || __wt_check 148;; esac
    case $BASH_COMMAND in
        trap\ [!-]*\ ERR | trap\ [!-]*\ EXIT | trap\ [!-]*\ INT | trap\ [!-]*\ TERM) ;;
        trap | trap\ * | builtin\ trap* | command\ trap* | set\ *[vT]* | set\ ?o) __wt_unwatch;;
        *'$-'* | *functrace* | *extdebug* | *BASH_XTRACEFD*) __wt_unwatch;;
    esac
    return 0
}
__wt_unwatch() { trap - DEBUG; set +T; }

# `! PROGRAM` hides the status. What shows is one more job, with no new $!.
if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)); then
    __wt_job_count='\j'
    __wt_has_new_job() {
        set -- "$__wt_jobs"
        __wt_jobs=${!-}:${__wt_job_count@P}
        [[ $1 == "${!-}":* && ${1#*:} -lt ${__wt_jobs#*:} ]]
    }
else
    __wt_has_new_job() { return 1; }
fi

# One status is seen several times, and is worth only one wait.
__wt_checked=-2
__wt_check() {
    [[ ${BASHPID:-$$} == "$$" ]] || return 0
    [[ $1 == 131 ]] && ((SECONDS - __wt_checked < 2 && SECONDS >= __wt_checked)) && return 0
    if __wt_was_forced "$1"; then __wt_abandon "$1"; fi
    [[ $1 != 131 ]] || __wt_checked=$SECONDS
}
__wt_has_stopped() { __wt_is_new_stop "$(LC_ALL=C; jobs -l %+)"; }
__wt_save_traps() { __wt_traps=$(trap -p INT); }

__wt_failed() {
    case $2:$1 in 0:131 | 0:14[5-8]) __wt_check "$1";; esac
    __wt_errexit "$@"
}

# Hooks are put back after each command, which may have replaced them.
__wt_line="\\e]7770;$__wt_token;line\\a"
if (PROMPT_COMMAND=) 2>/dev/null; then
    __wt_hook() {
        case ${PS0=} in *"$__wt_line"*) ;; *) PS0=$__wt_line$PS0;; esac
        case ${PROMPT_COMMAND=} in
            *__wt_prompt*) ;;
            *) PROMPT_COMMAND="{ __wt_prompt && :; } 2>/dev/null${PROMPT_COMMAND:+
$PROMPT_COMMAND}";;
        esac
    }
else
    __wt_ps1="\\[$__wt_ps1\\]"
    __wt_hook() { __wt_hook_ps1; }
fi

# A signal also runs the EXIT trap, with a stale status that must not pass for the command's.
# It finds the shell still in the command, whereas `exit` has unwound to our own line.
__wt_exit() {
    case $2 in
        exit* | logout* | 'eval "$__wx"') ;;
        *) case $1:$- in [1-9]*:*e*) ;; *) return 0;; esac;;
    esac
    __wt_leave "$1"
}

[ "$(trap -p EXIT)" ] || trap '{ __wt_exit "$?" "$BASH_COMMAND"; } 2>/dev/null' EXIT
if [ -z "$(trap -p ERR)" ]; then
    set -E
    trap '{ __wt_failed "$?" "$BASH_SUBSHELL" "$_"; } 2>/dev/null' ERR
fi
