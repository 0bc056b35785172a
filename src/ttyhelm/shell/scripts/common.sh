# Shared by all shells; a dialect's file follows. The caller has set __wt_token, __wt_new, __wt_own,
# and __wt_guarding if the daemon cannot make this shell abandon a line with a signal.
# Everything here must hold under `set -u` and any IFS. A name that the user may have given to a function, or in
# dash and ash to an alias, comes after `command` or $__wt_builtin.
__wt_flags=${__wt_flags-}$-
set +aevx
# Under `set -a` these were exported, and no program can start with a long command in its environment.
unset __wc __wl
__wc= __wl=
__wt_shell=$__wt_new __wt_serial=0 __wt_prompts=0
__wt_run= __wt_reading= __wt_status=${__wt_status-0} __wx= __wt_mode= __wt_untidy=
__wt_abandoned= __wt_owed= __wt_traps= __wt_stopped= __wt_quit= __wt_forking= __wt_due= __wt_goes_on=

# Gets past a function of the user's with the same name.
__wt_builtin=command
__wt_moment=0.1
__wt_newline='
'
__wt_marker="%b\\033]7770;$__wt_token;%s\\007"

# Written to fd 0, so that `exec >file` cannot hide it. A trap may find that redirected too.
__wt_mark() { if [ -t 0 ]; then "$__wt_builtin" printf "$__wt_marker" '' "$1" >&0; else __wt_mark_tty "$1"; fi; }
__wt_mark_tty() { "$__wt_builtin" printf "$__wt_marker" '' "$1" >/dev/tty; }

# ttyd drops the last output of a process that has ended.
__wt_leave() { __wt_mark "exit;$__wt_shell;$1"; [ -z "$__wt_run" ] || command sleep 0.1; }

# With a trap, the job lasts until its child has gone, and can still be found to be killed outright.
__wt_make_job() {
    __wc="(trap 'exit 143' TERM
$__wc
)"
}

# Options that would expose or break our own code are on only while a command runs. errexit is not
# carried over: a `set -e` in one command should not end the session in the next.
__wt_before='{ __wt_flags=$__wt_flags$-; set +aevx; } 2>/dev/null >&2; __wt_restore_flags'
__wt_after='{ __wt_status=$? __wt_flags=$-; set +aevx
command -v __wt_end || command printf "$__wt_marker" "" "abandoned;x$__wt_run;$__wt_status;sure" >&0
} 2>/dev/null >&2; __wt_end && :'

__wt_last() { return "$__wt_status"; }

__wt_restore_flags() {
    __wx=
    for __wt_flag in a v x; do
        case $__wt_flags in *"$__wt_flag"*) __wx=$__wx$__wt_flag;; esac
    done
    [ -z "$__wx" ] || __wc="{ set -$__wx; __wt_last && :; } 2>/dev/null >&2
$__wc"
}

__wt_start() {
    __wx= __wt_flags=
    # The newline shows whether the terminal turns LF into CRLF.
    "$__wt_builtin" printf "$__wt_marker" '\n' "start;$__wt_run" >&0
    return "$__wt_status"
}

__wt_end() {
    [ -t 1 ] && [ -t 2 ] || __wt_note_detour
    case $__wt_run in ?*) __wt_mark "end;$__wt_run;$__wt_status";; esac
    __wt_clean_up
}
__wt_clean_up() {
    case $__wt_forking in ?*) __wt_untidy=yes;; esac
    case $__wt_hiding in ?*) __wt_show_pagers;; esac
    __wt_run= __wc=
    __wt_hook
    # After a Ctrl-Z, zsh would suspend any other program of the same line, so it leaves this to its prompt.
    case ${ZSH_VERSION-} in '') __wt_tidy;; esac
    case $__wt_mode:$__wt_status in driven:*) __wt_discard_keys;; lent:[1-9]*) __wt_discard_input;; esac
    return "$__wt_status"
}

# Undoes what a program did to the terminal's line discipline. The words come from line_mode.py.
# Not every stty knows the others.
__wt_sane_modes() {
    set -- @LINE_MODE@ "$@"
    command stty -iuclc -olcuc -ocrnl -onocr -extproc "$@" || command stty -iuclc -olcuc -ocrnl -onocr "$@" ||
        command stty "$@" || :
} 2>/dev/null
# On the session's own terminal, the daemon does it before the next run, with no fork. dash could not wait till then.
__wt_tidy() {
    case $__wt_untidy in ?*) __wt_untidy=;; *) return 0;; esac
    case $__wt_own:${BASH_VERSION-}${ZSH_VERSION-} in "$$":?*) ;; *) __wt_sane_modes;; esac
}

# Whether the command's first word, which it leaves in $__wt_first, is a function. It is for bash and zsh.
# Uncut, the search for that word's end would take the square of its length.
__wt_calls_function() {
    __wt_first=${__wc:0:200} __wt_first=${__wt_first%%[ ;]*}
    typeset -f -- "$__wt_first" >/dev/null 2>&1
}

# After `exec > >(tee log)` the output takes a detour, and the marker would overtake it.
# bash's ERR trap has moved the output to fd 19.
__wt_note_detour() {
    if [ -p /dev/fd/1 ] || [ -p /dev/fd/2 ] || [ -p /dev/fd/19 ]; then command sleep 0.1; __wt_mark "detour;$__wt_run"; fi
}

# What was meant for a program that has gone must not be run by the shell.
# A key must not end this half way: dash would take the read's timeout for the end of its input.
__wt_discard_input() (
    trap '' INT QUIT TSTP
    __wt_modes=$(command stty -g) || exit 0
    command stty -icanon -echo min 0 time 2
    command cat >/dev/null
    command stty "$__wt_modes"
)
__wt_discard_keys() { __wt_discard_input; }

# Also the backstop for a line that the shell abandons, as when a child dies of SIGINT.
__wt_prompt() {
    __wt_status=$? __wt_untidy=$__wt_untidy$__wt_run __wt_run= __wt_quit= __wt_owed=$__wt_abandoned
    set +e
    case $__wt_abandoned in ?*) __wt_recover;; esac
    case $__wt_hiding in ?*) __wt_show_pagers;; esac
    # When Ctrl-C ends its `read`, bash may keep a line that had come for the next one.
    case $__wt_reading in ?*) __wt_reading=; "$__wt_builtin" read -r -t "$__wt_moment" __wl || :;; esac
    __wt_due="$__wt_shell;$__wt_status;$__wt_serial;$((__wt_prompts += 1))"
    if __wt_hooks_follow; then __wt_mark "hooks;$__wt_due"; else __wt_mark "prompt;$__wt_due"; fi
    __wt_tidy
    return "$__wt_status"
}
# The user's own hooks may ask a question, so the prompt is marked only after them.
__wt_after_hooks() { case $__wt_due in ?*) __wt_mark "prompt;$__wt_due"; __wt_due=;; esac; }

# The same marker, for a shell with no prompt hook. A child shell that inherits PS1 has no id to put in it.
case ${__wt_ps1-} in ?*) PS1=${PS1#"$__wt_ps1"};; esac
__wt_ps1='prompt;${__wt_shell-};$?;${__wt_serial-};$((__wt_prompts = ${__wt_prompts-0} + 1))'
__wt_ps1=$(command printf "$__wt_marker" '' "$__wt_ps1")
__wt_hook_ps1() {
    case ${PS1=} in
        "$__wt_ps1"*) ;;
        *"$__wt_ps1"*) PS1=$__wt_ps1${PS1%%"$__wt_ps1"*}${PS1#*"$__wt_ps1"};;
        *) PS1=$__wt_ps1$PS1;;
    esac
}

# The ERR trap: __wt_failed STATUS DEPTH-OF-SUBSHELL
# Where errexit is about to end the shell, this reports the status and abandons the line instead.
__wt_failed() {
    __wt_check "$@"
    case $2:$-:$__wt_run in 0:*e*:?*) __wt_abandon "$1";; esac
}

# Whether all the code that the command $1 gives this shell is in sight, and none of it touches traps. For bash and zsh.
__wt_is_in_sight() {
    local text=$1 IFS=' ' unseen MATCH MBEGIN MEND match mbegin mend
    [[ ${#text} -lt 20000 ]] || return 1
    text="$text;$(__wt_words alias "$text")"
    [[ -z $(__wt_words __wt_functions "$text") ]] || return 1
    text=$(command printf ';%s;' "$text" | command tr '\n\t' '; ' | command tr -d "\"'\\\\") || return 1
    unseen='[^[:alnum:]_./-](trap|TRAP[A-Z]*|eval|source|alias|shopt|enable|fc|emulate|autoload|(un)?setopt)[ ;(]'
    unseen="$unseen"'|set [^;]*([+][a-zA-Z]*E|errtrace|posix)'
    unseen="$unseen"'|([;&|({)!]| (if|then|elif|else|while|until|do|time))( *(if|then|elif|else|while|until|do|time|command|builtin|[^ ;]*=[^ ;]*) )* *([.] |[$`])'
    ! [[ $text =~ $unseen ]]
}
__wt_words() { "$1" -- $(command printf %s "$2" | command tr -cs '[:alnum:]_.:-' ' ') 2>/dev/null || :; }

# Whether the pattern is in the command, the function that it starts with, or the first file that it sources.
__wt_may_hold() {
    local text=$__wc file MATCH MBEGIN MEND match mbegin mend reads='(^|[;&|({[:space:]])(source|[.]) +([^;&|)[:space:]]+)'
    ! __wt_calls_function || text="$text $(typeset -f -- "$__wt_first")"
    ! [[ $text =~ $1 ]] || return 0
    [[ $text =~ $reads ]] || return 1
    file=${BASH_REMATCH[3]-${match[3]-}}
    case $file in '~/'*) file=${HOME-}${file#?};; esac
    [ ! -f "$file" ] || command grep -Eqs "$1" "$file"
}
__wt_may_be_strict() { __wt_may_hold 'set (-[a-zA-Z]+ |[a-z]+ )*(-[a-zA-Z]*e|errexit)'; }

# Abandons the line if the status is a key's doing: a program can also exit with 128 plus a signal's number.
__wt_check() {
    case $2:$1:$__wt_guarding$__wt_quit in
        0:131:yes) __wt_quit=seen; __wt_is_quit_confirmed || return 0;;
        # bash gives 128 for a stopped pipeline whose first part has ended.
        0:128:* | 0:14[5-8]:*) __wt_has_stopped || return 0;;
        *) return 0;;
    esac
    __wt_abandon "$1"
}

# Whether the current job, as `jobs -l` gives it in $1, is one that has just left the foreground.
__wt_is_new_stop() {
    case $1 in *'Stopped (tty'*) return 1;; *Stopped*) set -- "${1%%Stopped*}" "$1";; *) return 1;; esac
    set -- "${1#*+}" "$2"
    case ${__wc-} in fg* | *[!a-z]fg*) ;; *)
        case $__wt_stopped in *"<$1>"*) return 1;; esac
        # Under `set -u`, an old bash fails on ${!-} too.
        case $- in *u*) set +u; set -- "$1" "$2" "$!"; set -u;; *) set -- "$1" "$2" "$!";; esac
        case $2 in *" ${3:-none} "*) return 1;; esac;;
    esac
    __wt_stopped="$__wt_stopped<$1>"
}

# No shell tells a death by SIGQUIT from `exit 131`, so Ctrl-\ or Ctrl-C must follow within a second.
__wt_is_quit_confirmed() { ! (trap 'exit 1' INT QUIT; trap '' TSTP; ulimit -c 0; command sleep 1; exit 0); }

# Reports the status $1, and runs nothing more of the line.
__wt_abandon() {
    __wt_status=$1 __wt_abandoned=$1
    case $__wt_run in ?*) __wt_flags=$-; set +aevx;; esac
    __wt_save_traps
    # The command's own redirection of stdin may still be in force.
    case $__wt_run in ?*) if true <>/dev/tty; then __wt_end <>/dev/tty && :; else __wt_end && :; fi; __wt_keep_flags;; esac
    __wt_unwind
}
__wt_keep_flags() { :; }
# bash acts on the signal only at a next command. Should the shell still be here, it must run nothing more.
__wt_unwind() { trap - INT; "$__wt_builtin" kill -INT "$$"; :; exit "$__wt_status"; }

# Undoes what our SIGINT did to $? and to the user's trap. A prompt hook cannot set $?, and so owes it to the next run.
__wt_recover() {
    case $__wt_status:${ZSH_VERSION-} in 1:* | 130:* | 0:?*) __wt_status=${__wt_abandoned:-$__wt_owed};; esac
    __wt_restore_traps
    __wt_abandoned= __wt_traps=
}
__wt_restore_traps() { eval "$__wt_traps"; }
