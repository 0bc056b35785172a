# `always` reports an abandoned line before zsh prints its partial-line mark.
__wt_frame="__wt_start && :; { eval \"\$__wc\"; } always { $__wt_after; }"

__wt_builtin=builtin

# During a run, `exit` must not stop to warn of running jobs.
__wt_checkjobs=$options[checkjobs]
__wt_remember() {
    print -rs -- "$__wc"
    options[checkjobs]=off
    case $__wt_preexecs in ?*) __wt_call_preexecs;; esac
}

# The user's preexec hooks are made to skip our lines, and are called with the command once it has been read.
__wt_preexecs=
__wt_skip='case ${1-} in *";eval \$__wx"*) return 0;; esac'
__wt_wrap_preexecs() {
    setopt localoptions noaliases
    local name
    for name in preexec ${preexec_functions:#__wt_line}; do
        (( $+functions[$name] )) || continue
        __wt_preexecs+=" $name"
        [[ $functions[$name] != *'builtin autoload -X'* ]] || autoload +X -- $name || continue
        [[ $functions[$name] == *__wx* ]] || functions[$name]=$__wt_skip$'\n'$functions[$name]
    done
}
__wt_call_preexecs() {
    local __wt_name
    for __wt_name in ${(s: :)__wt_preexecs}; do
        (( ! ${+functions[$__wt_name]} )) || eval '"$__wt_name" "$__wc" "$__wc" "$__wc"' || :
    done
}

# zsh cannot delete a line from its history. If our first is the only new one, start again from the file.
if [[ -o appendhistory && $(fc -lnI 1 2>/dev/null) != *$'\n'* ]]; then
    fc -p "${HISTFILE-}" "$HISTSIZE" "$SAVEHIST"
fi

__wt_line() { __wt_mark line; }
# Within `exit`, no redirection hides a trace.
emulate zsh +o xtrace -c '__wt_exit() { __wt_status=$?; (( ZSH_SUBSHELL )) || __wt_leave "$__wt_status" 2>/dev/null; }'

# Left to itself, zsh answers a hang-up with `exit 1`, which would pass for the command's status.
setopt trapsasync
(( $+functions[TRAPHUP] )) || trap '__wt_shell= __wt_run=; exit 129' HUP

# Hooks are put back after each command, which may have replaced them.
__wt_precmd() { { __wt_prompt; } 2>/dev/null; return 0; }
__wt_hook() {
    options[checkjobs]=$__wt_checkjobs
    __wt_hook_functions
}
__wt_hook_functions() {
    emulate -L zsh
    precmd_functions=(__wt_precmd ${precmd_functions:#__wt_precmd})
    preexec_functions=(__wt_line ${preexec_functions:#__wt_line})
    zshexit_functions=(__wt_exit ${zshexit_functions:#__wt_exit})
    __wt_preexecs=
    (( $+functions[preexec] + $#preexec_functions == 1 )) || __wt_wrap_preexecs
}

(( $+functions[TRAPZERR] )) || trap '{ __wt_zerr "$?" "$ZSH_SUBSHELL"; } 2>/dev/null' ZERR

# zsh cannot have errexit on and yet not exit. So where only the leading `set` names it, it is turned off again.
__wt_shield() {
    local MATCH MBEGIN MEND match mbegin mend rest nl=$'\n'
    local one='set( +-[aefux]*o +(errexit|nounset|pipefail|xtrace)| +-[aefux]+)+ *'
    [[ $__wc =~ "^[ $nl]*(($one(;|$nl|&&)[ $nl]*)*$one)(;|$nl|&&)" ]] || return 0
    rest=${__wc#"$MATCH"}
    [[ $rest != *set\ [-+]* && $rest != *options* && ( ! -o unset || $MATCH == *u* || $rest == *'${'*'?'* ) ]] || return 0
    __wt_has_our_trap && __wt_is_in_sight || return 0
    __wc="{ ${match[1]}; __wt_take_errexit; } 2>/dev/null;$rest"
}
__wt_take_errexit() { [[ ! -o errexit ]] || __wt_strict=$__wt_run; set +e; }
__wt_functions() { shift; local name; for name; do (( ! $+functions[$name] )) || print -r -- "$name"; done; }
# A subshell has no traps to list.
__wt_has_our_trap() { local said; { trap >/dev/fd/9; said=$(<&9 cat) } 2>/dev/null 9<<<''; [[ $said == *__wt_zerr* ]]; }
__wt_strict=
__wt_zerr() {
    __wt_failed "$@"
    [[ -n $__wt_run && $__wt_strict == "$__wt_run" ]] || return 0
    (( $2 == 0 )) || exit "$1"
    __wt_abandon "$1"
}

# After a Ctrl-Z, zsh suspends any other program that the same line starts.
__wt_discard_keys() { local key; while builtin read -s -t 0.2 -k 1 key; do :; done; }

# After Ctrl-Z, zsh suspends the rest of a run by itself. It goes on only with a line that was typed by hand.
__wt_guard() { :; }
__wt_has_stopped() { [[ -z $__wt_run && ${(M)${(v)jobstates}:#suspended:+:*} ]]; }
__wt_save_traps() { :; }
