__wt_frame="__wt_start && :; eval \"\$__wc\"; $__wt_after"

# In an old bash, `command` runs the DEBUG trap again, which uses up the `IFS=` before a `read`.
__wt_builtin=builtin

# In POSIX mode, `trap -p` also lists a trap that is not set, with a `-` for its code.
__wt_some_trap="trap -- '*"

__wt_remember() {
    builtin history -s -- "$__wc"
    case $__wt_old_bash in ?*) __wt_check_syntax;; esac
    __wt_sourcing=
    case $__wt_mode:$__wc in job:*) ;; *trap | *trap[\ \;]* | *'. '* | *source\ *) __wt_look_for_traps;; esac
}

__wt_look_for_traps() {
    ! __wt_reads_file || __wt_sourcing=yes
    [[ ! $__wt_sourcing && "$__wc " != *trap[\ \;]* ]] || __wt_expect_traps
}

# Whether it may use `source` or `.`, as `find . -name x` does not.
__wt_reads_file() {
    local rest=$'\n'$__wc before
    [[ $rest != *source\ * && ${#rest} -lt 2000 ]] || return 0
    while [[ $rest == *'. '* ]]; do
        before=${rest%%'. '*} rest=x${rest#*'. '}
        case ${before%"${before##*[![:blank:]]}"} in
            *[\;\&\|\(\)\{!$'\n'] | *then | *else | *do | *if | *while | *until | *time | *command | *builtin | *=*) return 0;;
        esac
    done
    return 1
}

# For a command that may set traps or pagers. A new ERR trap would also fire for our `eval`, unless that succeeds.
__wt_expect_traps() {
    local said
    [[ $__wx == "$__wt_frame" ]] || return 0
    __wt_head= __wt_tail=
    case "$__wc;" in *trap\ -p* | *trap\;* | *trap\ [\|\>]*) __wt_head=$'{ __wt_unwrap_traps && :; } 2>/dev/null >&2\n';; esac
    if [[ $__wc == *ERR* ]] && said=$(__wt_parse) && [[ -z $said ]]; then
        __wt_tail=$'\n\n{ __wt_status=$?; } 19>&1 2>/dev/null >&2'
    fi
    __wx="__wt_start && :; eval \"\$__wt_head\$__wc\$__wt_tail\"; { __wt_settle && :; } 2>/dev/null >&2; $__wt_after"
    [[ ! $__wt_sourcing ]] || __wx="__wt_watch_files; $__wx"
}
__wt_watch_files() { [[ $(trap -p RETURN) == $__wt_some_trap ]] || trap '{ __wt_after_file "$_"; } 19>&1 2>/dev/null >&2' RETURN; }
__wt_after_file() { [[ -z $__wt_run ]] || __wt_hide_pagers; }
__wt_settle() {
    local status=$?
    [[ $status != 0 || -z $__wt_tail ]] || status=$__wt_status
    [[ $(trap -p RETURN) != *__wt_after_file* ]] || trap - RETURN
    __wt_wrap_traps
    return "$status"
}

# Makes the user's DEBUG and ERR traps skip our own commands, and has their ERR and EXIT traps do the work of ours.
# A `case` leaves PIPESTATUS for them to read.
__wt_wrap_traps() {
    [[ $BASH_VERSION != 3.* ]] || __wt_on_int=$(trap -p INT) # which its subshells cannot see
    # Without -E, a function does not see the ERR trap.
    [[ $- != *E* ]] || __wt_wrap_trap ERR 'case $((__wt_err = $?)):$BASH_COMMAND in *__w[tcxy]*) ;; *) ' "$__wt_after_error;; esac" "$__wt_on_error"
    __wt_wrap_trap EXIT "$__wt_on_exit; " "$__wt_at_exit" "$__wt_on_exit; $__wt_at_exit"
    __wt_wrap_trap DEBUG 'if { __wt_is_theirs "$?" "$_"; } 2>/dev/null >&2; then { __wt_pass "$_" && : "$_"; } 2>/dev/null >&2; ' fi ''
}
# __wt_wrap_trap NAME BEFORE AFTER IN-PLACE-OF-NONE
# One line stays one if it can, as scripts that add to a trap take it from the listing with sed.
__wt_wrap_trap() {
    eval "set -- \"\$@\" $(trap -p "$1")"
    case ${7-} in
        '' | -) [[ -z $4 ]] || trap -- "$4" "$1";;
        # VS Code's only announces a line to the editor. Held back for the command, that would land in its output.
        *__w[t[]* | '__vsc_preexec_only "$_"') ;;
        *[\#$'\n']* | *[\;\&[:blank:]]) trap -- "$2$7"$'\n'"$3" "$1";;
        *) trap -- "$2$7; $3" "$1";;
    esac
}
# A command that lists the traps gets them as they were set.
__wt_unwrap_traps() {
    local status=$?
    __wt_unwrap_trap ERR ';; *) ' "$__wt_after_error;; esac"
    __wt_unwrap_trap EXIT "$__wt_on_exit; " "$__wt_at_exit"
    __wt_unwrap_trap DEBUG '&& : "$_"; } 2>/dev/null >&2; ' fi
    return "$status"
}
__wt_unwrap_trap() {
    eval "set -- \"\$@\" $(trap -p "$1")"
    [[ ${6-} == *"$2"?*"$3" ]] || return 0
    set -- "$1" "${6#*"$2"}" "$3"
    set -- "$1" "${2%"$3"}"
    case $2 in *$'\n') trap -- "${2%?}" "$1";; *) trap -- "${2%; }" "$1";; esac
}
__wt_seen= __wt_on_int=
__wt_is_theirs() {
    __wt_passed=$1
    [[ ! -e /dev/fd/19 && ${FUNCNAME[1]-} != __wt* ]] || return 1
    case $__wt_seen:$BASH_COMMAND in
        *:'eval "$__w'[ct]*) __wt_seen=;;
        *:*__w[tcxy]* | ours:: | 'ours:set +aevx') __wt_seen=ours;;
        *) __wt_seen=; return 0;;
    esac
    return 1
}
__wt_pass() { return "$__wt_passed"; }
# Other functions see neither DEBUG nor RETURN traps.
declare -ft __wt_watch_files __wt_settle __wt_wrap_traps __wt_wrap_trap __wt_unwrap_traps __wt_unwrap_trap

# The ERR trap misses a program in a condition. A DEBUG trap sees its status, unless the command would notice.
# A CHLD trap would be simpler, but makes bash 5.2 fail to parse `$(a) $(b)`.
__wt_guard() {
    if __wt_calls_function && __wt_has_condition "$(declare -f -- "$__wt_first")"; then
        __wt_mark unguarded
    elif __wt_has_condition "$__wc" && __wt_unquote && __wt_has_condition "$__wt_bare"; then
        case " $__wt_bare" in
            *trap* | *set\ -* | *source\ * | *[[:space:]]'. '*) __wt_mark unguarded;;
            # The trap would slow a tight loop and swallow its Ctrl-C. It sees no `!` and no subshell.
            *while\ * | *until\ * | *'! '[a-z./]* | *'|| ('*) __wt_mark unguarded;;
            *) __wx="$__wt_watch; $__wx";;
        esac
    fi
}
__wt_has_condition() {
    case $1 in *'||'* | *'&&'*[\;$'\n']?* | *if\ * | *until\ * | *'! '*) return 0;; esac
    case $1 in *while\ [:\[\(I]* | *while\ true* | *while\ read*) return 1;; *while\ *) return 0;; esac
    return 1
}

# Leaves in $__wt_bare the command without what it has in single quotes, which is another program's to read.
__wt_unquote() {
    local rest=$__wc turns=20
    __wt_bare=
    while [[ $rest == *\'*\'* && ${#rest} -lt 2000 ]] && ((turns -= 1)); do
        __wt_bare=$__wt_bare${rest%%\'*}x rest=${rest#*\'*\'}
    done
    __wt_bare=$__wt_bare$rest
}

# This is for the top level, as a function does not see the DEBUG trap. The last word keeps $_ as it was.
__wt_watch='if [[ $__wt_flags$- == *[vx]* || $- == *T* || $__wt_status == 131 || $(trap -p DEBUG) == $__wt_some_trap ]]; then __wt_mark unguarded; else trap "$__wt_step" DEBUG; fi'
__wt_step='case $?:$BASH_COMMAND in
    *:__wt_status=* | *:__wt_prompt*) trap - DEBUG;;
    128:* | 131:* | 14[5-8]:*) { __wt_stepped "$?" "$BASH_SUBSHELL" "$_"; } 2>/dev/null;;
esac'
# It also fires in the ERR trap, which has fd 19 open. Abandoned from there, that trap would never run again.
__wt_stepped() { [ -e /dev/fd/19 ] || __wt_check "$@"; }

# A command may replace the traps by which the shell outlives errexit. A DEBUG trap then wraps the new ones at once.
__wt_shield() {
    [[ $__wt_sourcing || $__wc == *set\ -* ]] || __wt_calls_function || return 0
    __wt_may_be_strict && ! __wt_is_in_sight "$__wc" || return 0
    __wt_can_look || __wt_may_hold 'trap ' || return 0
    __wx="${__wx%%__wt_start*}$__wt_look; __wt_start${__wx#*__wt_start}"
}
# Next to a DEBUG trap, an old bash can only abandon a line from a subshell.
__wt_can_look() { [[ ! $__wt_old_bash || ($BASH_VERSION != 3.* && ! $(trap -p INT) && $(trap -p ERR) == *__wt_apart*) ]]; }
__wt_functions() { shift; local name; for name; do declare -F -- "$name"; done; }

# The trap steps aside before the command could notice it, and after a while, as it slows a loop.
__wt_look='[[ $__wt_flags == *v* || $- == *[vT]* || $(trap -p DEBUG) == $__wt_some_trap ]] || { __wt_looks=3000 __wt_looked=; set -T; trap "$__wt_looking" DEBUG; }'
__wt_looking='{ __wt_look_ahead "$_"; } 2>/dev/null >&2'
__wt_look_ahead() {
    [[ ! -e /dev/fd/19 && ${FUNCNAME[1]-} != __wt* && ${FUNCNAME[1]-} != trap ]] || return 0
    # Within another trap, $BASH_COMMAND stays as it was.
    [[ $((--__wt_looks)) -le 0 || $BASH_COMMAND != "$__wt_looked" ]] || return 0
    case $BASH_SUBSHELL:$__wt_looked:$BASH_COMMAND in 0:trap\ *:trap\ *) ;; 0:trap\ *) __wt_wrap_traps; __wt_can_look || __wt_looks=0;; esac
    __wt_looked=$BASH_COMMAND
    case $((__wt_looks > 0)):$BASH_SUBSHELL:$__wt_looked in
        0:* | 1:[1-9]*DEBUG*) ;;
        # A subshell lists its parent's traps only until it changes one.
        1:[1-9]*trap*) return 0;;
        1:[1-9]* | 1:0:__wt_status=* | 1:0:__wt_settle | 1:0:__wt_prompt) ;;
        1:0:trap\ *DEBUG* | 1:0:trap\ *RETURN* | 1:0:set\ [-+]*[vT]* | *functrace*) ;;
        1:0:trap | 1:0:trap\ -p* | 1:0:trap\ \>*) __wt_catch_trap;;
        1:0:trap\ *EXIT* | 1:0:trap\ *ERR*) __wt_catch_trap; return 0;;
        *) return 0;;
    esac
    __wt_stop_looking
}
__wt_stop_looking() { builtin trap - DEBUG; set +T; }
# Stands in for the next `trap`, as a `for` list or a subshell after it could fail before the DEBUG trap has its turn.
__wt_catch_trap() {
    [[ -o posix || $- != *E* ]] || declare -F trap || eval 'trap() { {
        unset -f trap; __wt_unwrap_traps; builtin trap "$@" >&8 2>&9 && set -- 0 || set -- "$?"; __wt_wrap_traps; return "$1"
    } 8>&1 9>&2 2>/dev/null >&2; }'
}

__wt_has_stopped() { __wt_is_new_stop "$(LC_ALL=C; builtin jobs -l %+)"; }
__wt_save_traps() { __wt_traps=$(trap -p INT); }
# Having run, the EXIT trap is off. An old bash keeps $BASH_COMMAND as it is until some trap has run to its end.
__wt_restore_traps() {
    local now=$BASH_COMMAND
    eval "$__wt_traps"$'\n'"$(trap -p EXIT)"
    if [[ $- == *T* ]]; then
        [[ $(trap -p DEBUG) != *__wt_look_ahead* ]] || __wt_stop_looking
    elif [[ $now != local\ now=* ]]; then
        trap : DEBUG; trap - DEBUG
    fi
}

# Hooks are put back after each command, which may have replaced them.
__wt_line="\\e]7770;$__wt_token;line\\a"
__wt_first_hook='{ __wt_prompt && :; } 2>/dev/null' __wt_last_hook='{ __wt_after_hooks && :; } 2>/dev/null'
__wt_hooks_follow() { [[ ${PROMPT_COMMAND[*]-} == *__wt_after_hooks* ]]; }
# bash-preexec moves its own hook to the end at each prompt, so ours must not pile up. One that is no longer last is
# made idle, and cut out once it has a line to itself, where that cannot break the syntax.
__wt_hook_last() {
    local idle=${__wt_last_hook/__wt_after_hooks/__wt_over} hook hooks=()
    # 3.2 would split a plain variable into words if the list did this replacing.
    for hook in "${PROMPT_COMMAND[@]}"; do
        hook=${hook//__wt_after_hooks/__wt_over}
        [[ $hook == "$idle" ]] || hooks+=("${hook//"$__wt_newline$idle$__wt_newline"/$__wt_newline}")
    done
    # Only 5.1 and later run all of an array.
    case ${#PROMPT_COMMAND[@]}:$BASH_VERSION in
        1:* | *:[34].* | *:5.0.*) [[ $PROMPT_COMMAND == *"$__wt_last_hook" ]] ||
            PROMPT_COMMAND=${hooks[0]}$__wt_newline$__wt_last_hook;;
        *) PROMPT_COMMAND=("${hooks[@]}" "$__wt_last_hook");;
    esac
}
if (PROMPT_COMMAND=) 2>/dev/null; then
    __wt_hook() {
        case ${PS0=} in *"$__wt_line"*) ;; *) PS0=$__wt_line$PS0;; esac
        case ${PROMPT_COMMAND=} in
            *__wt_prompt*) ;;
            *) PROMPT_COMMAND=$__wt_first_hook${PROMPT_COMMAND:+$__wt_newline$PROMPT_COMMAND};;
        esac
        case ${PROMPT_COMMAND[*]} in "$__wt_first_hook" | *"$__wt_last_hook") ;; *) __wt_hook_last;; esac
    }
else
    __wt_ps1="\\[$__wt_ps1\\]"
    __wt_hook() { __wt_hook_ps1; }
fi

__wt_on_error='{ __wt_failed "$?" "$BASH_SUBSHELL" "$_"; } 19>&1 2>/dev/null >&2'
__wt_after_error=${__wt_on_error/\$[?]/\$__wt_err}
__wt_on_exit='{ __wt_exiting "$?" "$BASH_COMMAND" && :; } 2>/dev/null >&2'
__wt_at_exit='{ __wt_exit "$?"; } 2>/dev/null >&2'
[[ $(trap -p EXIT) != "trap -- '{ __wt_exit "* ]] || trap - EXIT # of helpers that these replace

# Leaves in $__wt_last_status what the shell exits with, or nothing. A signal also runs the EXIT trap, with a stale
# status that must not pass for the command's. It finds the shell still in the command, whereas `exit` has unwound
# to our own line. A part of a pipeline runs it too, if errexit ends that before its program has started.
# In 3.2 that part would then succeed.
__wt_exiting() {
    local now=$BASH_COMMAND
    __wt_last_status= __wt_abandoned=
    [[ ${BASHPID-$(exec /bin/sh -c 'echo $PPID')} == "$$" ]] || { [[ $1:$BASH_VERSION != 0:3.* ]] || exit 1; return "$1"; }
    if __wt_is_own_error "$@"; then
        __wt_last_status=$(($1 ? $1 : 1))
        # $BASH_COMMAND moves on once an old bash has lost track of this trap.
        [[ $now == local\ now=* ]] || __wt_abandon "$__wt_last_status"
    elif [[ $2 == exit* || $2 == logout* || $2 == 'eval $__wx' ]] || { [[ $1:$- == [1-9]*:*e* ]] && ! __wt_is_dying "$2"; }; then
        __wt_last_status=$1
    fi
    return "$1"
}
__wt_exit() { [[ -z $__wt_last_status ]] || __wt_leave "$__wt_last_status"; }

# Under errexit, an error of the shell's own, such as an unset variable, runs the EXIT trap and no ERR trap. But it
# does so from within our `eval`, as the depth of a trace shows, and from there the line can still be abandoned.
__wt_is_own_error() {
    [[ $- == *e* && $__wt_run && ($1 != 0 || $BASH_VERSION == 3.*) ]] || return 1
    [[ $(BASH_XTRACEFD=2 PS4=+; { set -x; :; } 2>&1) == +++++* ]] && ! __wt_is_dying "${2-}"
}
# Whether a fatal signal is being handled. A subshell inherits that, and then ignores another, or from 5.2 on dies
# of it with no trap. In 3.2, which sets no status either, we can only see whether the shell was waiting.
__wt_is_dying() {
    # Dying, the subshell would give the terminal, which it has on fd 255, to the shell's parent.
    case $BASH_VERSION:$(exec 255>&-; trap - ERR; (trap 'echo trapped' EXIT; builtin kill -USR2 "${BASHPID-}"; echo ignored; trap - EXIT) ) in
        3.*) [[ $1 == read* || $1 == wait* ]] || ! true </dev/tty || LC_ALL=C builtin jobs | command grep -Eq '(Running|Hangup).*[^&]$';;
        *:trapped | 4.*: | 5.[01].*:) return 1;;
    esac
}

# bash before 5 leaves the terminal O_NONBLOCK after a program that did. No builtin clears that, but a new bash does
# before its first prompt. With `env`, a read-only variable cannot keep that bash from leaving again.
__wt_unblock() {
    local position flags
    { IFS= builtin read -r -u 9 position && IFS= builtin read -r -u 9 flags; } 9<"/proc/$$/fdinfo/0" || return 0
    [[ $flags != *[4-7]??? ]] || command env ENV= HISTFILE= PROMPT_COMMAND=exit "$BASH" --norc --noediting -i || :
} 2>/dev/null

# Has a bash of its own parse the command, and run none of it.
__wt_parse() {
    local extglob=+O
    if [[ $__wc == *extglob* ]] || shopt -q extglob; then extglob=-O; fi
    builtin printf '%s\n' "$__wc" | "$BASH" "$extglob" extglob -n 2>&1
}

# After a syntax error an old `eval` gives 0 or 1, or in 5.0 takes the text's end for Ctrl-D. In a file it does not.
case $BASH_VERSION in [34].* | 5.0.*) __wt_old_bash=yes;; *) __wt_old_bash=;; esac
__wt_check_syntax() {
    case "$__wc " in
        *[\;\&\|\(\)\<\>{}\[\!\`\'\"$'\n\t']* | \ * | time\ * | coproc\ * | function\ * | select\ *) ;;
        if\ * | then\ * | el[si][ef]\ * | fi\ * | for\ * | in\ * | while\ * | until\ * | do\ * | done\ * | case\ * | esac\ *) ;;
        *) return 0;;
    esac
    __wt_parse >/dev/null || case $? in 1 | 2) __wx=$__wt_broken_frame;; esac
}
__wt_broken_frame="__wt_start && :; . /dev/fd/18 18<<<'eval \"\$__wc\"'; __wt_status=2; __wt_last && :; $__wt_after"

# An old bash loses track of a trap once a DEBUG trap has run within it, and never runs it again if we then jump
# out. No DEBUG trap runs for a subshell, so there our traps first try to abandon the line from one.
if [[ $__wt_old_bash ]]; then
    __wt_first='__wt_again = ${__wt_abandoned:-0}, __wt_abandoned = __wt_again ? __wt_again : (${BASHPID-$$} == $$) * ($? ? $? : 1)'
    __wt_first='{ (__wt_apart "$?" TEST) && :; } 2>/dev/null >&$(('$__wt_first', 2)); '
    __wt_on_error=${__wt_first/TEST/:}${__wt_on_error/__wt_failed/__wt_failed_here}
    [[ $BASH_VERSION == 3.* ]] || __wt_on_exit=${__wt_first/TEST/__wt_is_own_error}$__wt_on_exit
    __wt_apart() {
        [[ $BASH_SUBSHELL:$__wt_again:$__wt_abandoned:$-:$__wt_run != 1:0:[1-9]*:*e*:?* || $__wt_on_int$(trap -p INT) ]] ||
            ! "$2" "$1" || __wt_abandon "$__wt_abandoned"
        return "$1"
    }
    # The subshell cannot turn errexit off, and a prompt hook that comes before ours may fail.
    __wt_failed_here() { if [[ $__wt_again == 0 ]]; then __wt_abandoned=; __wt_failed "$@"; else set +e; fi; }
    # After `trap - INT` in a trap, the signal is fatal. A builtin with too many arguments also goes back to the prompt.
    __wt_unwind() { if [[ $BASH_SUBSHELL == 0 ]]; then builtin shift 0 0; else builtin kill -INT "$$"; fi; exit "$__wt_status"; }
fi
case $BASH_VERSION in 3.*) __wt_moment=1;; esac

# ble.sh runs traps from a handler of its own, out of which no line can be abandoned.
if [[ ${BLE_VERSION-} ]]; then
    __wt_goes_on=';goes_on' __wt_guarding=yes
    __wt_check() { :; }
    __wt_guard() { ! __wt_calls_function || __wt_mark unguarded; }
fi

# A user's ERR trap that functions did not inherit stays so.
if [[ $- == *E* || $(trap -p ERR) != $__wt_some_trap ]]; then set -E; __wt_wrap_traps; else set -E; __wt_wrap_traps; set +E; fi
