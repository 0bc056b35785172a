__wt_builtin=builtin

# printexitvalue, or -1, would also report our own code. No function can see or change it.
# Under shoptionletters it has no letter.
__wt_one=
__wt_before+='; __wt_one=${-//[^1]}; set +o printexitvalue; [[ -z $__wt_one ]] || __wt_confine_exit_values'
__wt_after+='; [[ -z $__wt_one ]] || { set -1; __wt_flags+=1 __wt_one=; }'
__wt_confine_exit_values() {
    local text="{ { set -1; __wt_last && :; } 2>/dev/null; $__wc"$'\n\n} always { { __wt_one=${-//[^1]}; set +o printexitvalue; } 2>/dev/null; }'
    # A last backslash, a syntax error or an unended here-document would take in our words.
    [[ $__wc == *\\ ]] || ! (functions+=(__wt_a "$__wc" __wt_b "$text"); [[ ${functions[__wt_a]-} == *[![:space:]]* && ${functions[__wt_b]-} ]]) &>/dev/null || __wc=$text
}

# `always` reports an abandoned line before zsh prints its partial-line mark.
__wt_frame="__wt_start && :; { eval \"\$__wc\"; } always { $__wt_after; }"
# That block notes the flags again, so it must find them on. A function puts -x back by itself.
__wt_keep_flags() { [[ $__wt_flags != *[av]* ]] || set "-${__wt_flags//[^av]}" +o localoptions; }

# Our three `eval`s and that block each hold a job's number, so the command's first job is 5. Given one of
# theirs, `kill` would signal the shell itself. So the builtins take %1 for the job that would have had it.
__wt_held_jobs=4 __wt_job_builtins=
__wt_wrap_job_builtins() {
    local name
    for name in kill wait fg bg disown jobs; do
        (( ! $+functions[$name] )) || continue
        __wt_job_builtins+=" $name"
        functions[$name]='{ local -a found; __wt_find_jobs "$@"; set -- "${found[@]}"; } 2>/dev/null; builtin '$name' "$@" || return'
    done
}
__wt_find_jobs() {
    emulate -L zsh
    local word number
    for word; do
        if [[ $word == %<1-999> ]] && number=${word#%} && (( ! $+jobstates[$number] )); then
            # The second form names no job.
            (( $+jobstates[$((number + __wt_held_jobs))] )) && word=%$((number + __wt_held_jobs)) || word="%#$number"
        fi
        found+=("$word")
    done
}
__wt_unwrap_job_builtins() {
    emulate -L zsh
    local name
    for name in $=__wt_job_builtins; do [[ $functions[$name] != *__wt_find_jobs* ]] || unfunction $name; done
    __wt_job_builtins=
}

# During a run, `exit` must not stop to warn of running jobs.
__wt_checkjobs=$options[checkjobs]
__wt_remember() {
    builtin print -rs -- "$__wc"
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

# Where each line starts in vi's command mode, ours go into insert mode first. A space typed there then waits for
# KEYTIMEOUT, so no other zsh gets this.
case ${widgets[zle-line-init]-} in user:*)
    case ${functions[${widgets[zle-line-init]#user:}]-} in
        *'-K vicmd'* | *vi-cmd-mode*) bindkey -M vicmd -s ' __wt' 'i __wt';;
    esac;;
esac

__wt_line() { __wt_mark line; }
# Within `exit`, no redirection hides a trace.
emulate zsh +o xtrace -c '__wt_exit() { __wt_status=$?; (( ZSH_SUBSHELL )) || __wt_leave "$__wt_status" 2>/dev/null; }'

# A subshell has no traps to list.
__wt_has_trap() { local said; { trap >|/dev/fd/9; IFS= builtin read -r -d '' -u 9 said || :; } 2>/dev/null 9<<<''; [[ $said == *"$1"* ]]; }

# Left to itself, zsh answers a hang-up with `exit 1`, which would pass for the command's status.
setopt trapsasync
(( $+functions[TRAPHUP] )) || __wt_has_trap $'HUP\n' || trap '__wt_shell= __wt_run=; exit 129' HUP

# Hooks are put back after each command, which may have replaced them.
# Left to fail, ours would set off the ZERR trap, which takes the status of a Ctrl-Z for a new one.
__wt_precmd() { { __wt_prompt || :; } 2>/dev/null; return 0; }
__wt_last_precmd() { { __wt_after_hooks || :; } 2>/dev/null; return 0; }
__wt_hooks_follow() { [[ ${precmd_functions[*]-} == *__wt_last_precmd* ]]; }
__wt_hook() {
    options[checkjobs]=$__wt_checkjobs
    case $__wt_job_builtins in ?*) __wt_unwrap_job_builtins;; esac
    __wt_hook_functions
}
__wt_hook_functions() {
    emulate -L zsh
    precmd_functions=(__wt_precmd ${precmd_functions:#__wt_(last_|)precmd})
    (( $#precmd_functions == 1 )) || precmd_functions+=(__wt_last_precmd)
    preexec_functions=(__wt_line ${preexec_functions:#__wt_line})
    zshexit_functions=(__wt_exit ${zshexit_functions:#__wt_exit})
    __wt_preexecs=
    (( $+functions[preexec] + $#preexec_functions == 1 )) || __wt_wrap_preexecs
}

(( $+functions[TRAPZERR] )) || __wt_has_trap $'ERR\n' || trap '{ __wt_zerr "$?" "$ZSH_SUBSHELL"; } 2>/dev/null' ZERR

# Keeps the command from ending the shell, by a job's number or by errexit.
__wt_shield() {
    case $__wc in *%[1-9]* | *set\ -* | *source\ * | '. '* | *[\;\&[:space:]]'. '*) ;; *) __wt_calls_function || return 0;; esac
    setopt localoptions noksharrays norematchpcre nobashrematch
    ! __wt_may_hold ' "?%[1-9]' || __wt_wrap_job_builtins
    __wt_shield_in_sight || ! __wt_may_be_strict || [[ ! -o debugbeforecmd || $__wt_flags$- == *x* ]] || __wt_has_trap DEBUG ||
        __wx=$__wt_look __wt_looks=3000 __wt_errexit= __wt_foreseen= __wt_callers=()
}
# zsh cannot have errexit on and yet not exit. So where only the leading `set` names it, it is turned off again.
__wt_shield_in_sight() {
    local MATCH MBEGIN MEND match mbegin mend rest nl=$'\n'
    local one='set( +-[aefux]*o +(errexit|nounset|pipefail|xtrace)| +-[aefux]+)+ *'
    [[ $__wc =~ "^[ $nl]*(($one(;|$nl|&&)[ $nl]*)*$one)(;|$nl|&&)" ]] || return 1
    rest=${__wc#"$MATCH"}
    [[ $rest != *set\ [-+]* && $rest != *options* ]] || return 1
    __wt_has_trap __wt_zerr && __wt_is_in_sight "$(__wt_without_clean_ups)" || return 1
    __wc="${match[1]}; { __wt_take_errexit; } 2>/dev/null;$rest"
}
# The command less its traps on EXIT and the like, which leave ours alone.
__wt_without_clean_ups() {
    local text=$__wc
    local clean_up="trap +('[^']*'|\"[^\"]*\"|[[:alnum:]_-]+)( +(EXIT|INT|TERM|HUP))+ *(;|$__wt_newline)"
    repeat 8; do [[ ${#text} -lt 20000 && $text =~ $clean_up ]] || break; text=${text/"$MATCH"/:;}; done
    builtin print -r -- "$text"
}
# Under localoptions and localtraps, as in `emulate ksh`, what a function changes would end with it.
__wt_take_errexit() { [[ ! -o errexit ]] || __wt_strict=$__wt_run; set +e +o localoptions; }
__wt_functions() { shift; local name; for name; do (( ! $+functions[$name] )) || builtin print -r -- "$name"; done; }
__wt_strict=
__wt_zerr() {
    set +o localoptions
    __wt_failed "$@"
    [[ -n $__wt_run && $__wt_strict == "$__wt_run" ]] || return 0
    (( $2 == 0 )) || exit "$1"
    __wt_abandon "$1"
}

# The trap steps aside before the command could notice it, and after a while, as it slows a loop. It always finds
# errexit off, and cannot change that for the command: turning it on skips the command. So to fail a run, it
# skips all that is left, and returns with 0 from each function and file.
__wt_looking='{ __wt_kept=$_; __wt_look_ahead "$@" || { set -e; return 0; }; : "$__wt_kept"; } 8>&2 2>/dev/null'
__wt_look="trap \"\$__wt_looking\" DEBUG; ${__wt_frame%%always*}always { { __wt_stop_looking && :; } 2>/dev/null; $__wt_after; }"
__wt_stop_looking() {
    set -- "${__wt_foreseen:-$?}"
    set +e +o localoptions
    [[ -z $__wt_foreseen ]] && ! __wt_has_trap __wt_look_ahead || __wt_untrap
    return "$1"
}
__wt_untrap() { setopt localoptions nolocaltraps; trap - DEBUG; }
__wt_look_ahead() {
    setopt localoptions noksharrays
    local __wt_line=${ZSH_DEBUG_CMD%%$'\n'*}
    [[ $ZSH_DEBUG_CMD != *__wt_stop_looking* && ${funcstack[2]-} != __wt_* ]] || return 0
    [[ -z $__wt_foreseen ]] || return 1
    case $__wt_line in
        trap | trap\ [\|\>]* | *set\ -*x* | *xtrace*) __wt_looks=0;;
        *set\ +*e* | *unsetopt*err* | *noerr* | *no_err* | emulate\ *) __wt_errexit=;;
        *set\ -*e* | setopt*err*exit*) __wt_errexit=yes;;
    esac
    (( --__wt_looks > 0 && ! ZSH_SUBSHELL )) || { __wt_untrap; return 0; }
    __wt_callers[${#funcstack},-1]=()
    # A caller's `&&` would go on, and in a pipeline an error ends only one part.
    if [[ -n $__wt_errexit && $__wt_line != *' | '* && "$__wt_callers" != *' && '* && "$__wt_callers" != *' || '* ]]; then
        __wt_foresee "$__wt_line" "$@" || { __wt_foreseen=1 __wt_abandoned=1; return 1; }
    fi
    __wt_callers[${#funcstack}]=$ZSH_DEBUG_CMD
}

# __wt_foresee COMMAND [ITS POSITIONAL PARAMETERS...]
# Fails the run if the command is sure to meet an unset variable. The error goes to fd 8.
__wt_foresee() {
    local __wt_words=${1%%'&&'*} __wt_rest __wt_name __wt_said
    # An error in the background ends only that job, and arithmetic may set the variable.
    case "$__wc " in *"$1 &"[!\&\>]* | *"$1&"[!\&\>]*) return 0;; esac
    case $1 in *'(('*[=+-]*'))'*\$* | *\&) return 0;; esac
    shift
    __wt_words=${__wt_words%%'||'*} __wt_words=${__wt_words%%'<<'*} __wt_words=${__wt_words%%\`*}
    case $__wt_words in *[\$\<\>]\(*) __wt_words=${__wt_words%%[\$\<\>]\(*}${__wt_words##*\)};; esac
    __wt_rest=$__wt_words
    while [[ $__wt_rest == *\$* ]]; do
        __wt_rest=${__wt_rest#*\$} __wt_name=${__wt_rest#\{} __wt_name=${__wt_name#\#} __wt_name=${__wt_name%%[^[:alnum:]_]*}
        case $__wt_name in '' | [0-9]?*) continue;; esac
        case $__wt_rest in \{"$__wt_name"[-+=]* | \{"$__wt_name":[-+=]*) continue;; esac
        case "${__wt_words%% *} $__wt_words" in [a-zA-Z_]*=*\ *"$__wt_name="*\ *\$*"$__wt_name"*) continue;; esac
        eval "__wt_said=\${$__wt_name:+set}"
        [ -z "$__wt_said" ] || continue
        # The shell itself judges the quoting, given words that have no operator left and so can run nothing.
        __wt_said=${__wt_words//[\;\&\|\(\)\<\>$'\n']/ }
        __wt_said=$(set +ex -o noglob; eval ": ${__wt_said%%\$\{ *}" 2>&1) || :
        case $__wt_said in *": $__wt_name: "* | *": \$$__wt_name: "*)
            "$__wt_builtin" printf '%s\n' "${ZSH_NAME:-bash}: $__wt_name: ${__wt_said#*"$__wt_name: "}" >&8
            return 1;;
        esac
    done
}

# After a Ctrl-Z, zsh suspends any other program that the same line starts.
__wt_discard_keys() { local key; while builtin read -s -t 0.2 -k 1 key; do :; done; }

# After Ctrl-Z, zsh suspends the rest of a run by itself. It goes on only with a line that was typed by hand.
__wt_guard() { :; }
__wt_has_stopped() { [[ -z $__wt_run && " ${jobstates[*]}" == *' suspended:+:'* ]]; }
__wt_save_traps() { :; }
