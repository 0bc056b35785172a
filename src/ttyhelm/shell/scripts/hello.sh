# Names the shell, and keeps our lines out of its history. This is typed on one line.
__wt_kind=sh;
if [ "${ZSH_VERSION-}" ]; then
    __wt_kind=zsh;
    setopt histignorespace;
    # Too late for our first line, which must at least not reach the history file.
    HISTORY_IGNORE="(*__wt_hello*${HISTORY_IGNORE:+|$HISTORY_IGNORE})";
elif [ "${BASH_VERSION-}" ]; then
    __wt_kind=bash;
    __wc=$(builtin history 1);
    case $__wc in *__wt_hello*) __wc=${__wc#"${__wc%%[0-9]*}"}; builtin history -d "${__wc%%[^0-9]*}";; esac;
    # An audit set-up may have made it read-only.
    (HISTCONTROL=) 2>/dev/null && HISTCONTROL=ignorespace:${HISTCONTROL-};
elif [ "${KSH_VERSION-}" ]; then
    __wt_kind=other;
fi
