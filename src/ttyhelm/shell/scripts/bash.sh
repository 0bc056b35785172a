__wt_frame="__wt_start && :; eval \"\$__wc\"; $__wt_after"

__wt_remember() { history -s -- "$__wc"; }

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
    trap '{ __wt_errexit "$?" "$BASH_SUBSHELL"; } 2>/dev/null' ERR
fi
