# Answers with the stamp that it gave last for $__wt_key, or with $__wt_stamp if the shell's state has changed.
# An x follows it if the line may reach state that is not compared, as through a function's `eval`.
# After a dot comes a stamp for the exported variables and aliases alone, which is empty while they are as at first.
{
    __wt_now=$({ export -p; alias; } | __wt_lasting)
    if [ "$__wt_now" != "${__wt_exports-}" ]; then
        __wt_exports=$__wt_now __wt_exports_stamp=$__wt_stamp
        [ "$__wt_now" != "$(\printf '%s\n' "${__wt_first_exports-}" | __wt_lasting)" ] || __wt_exports_stamp=
    fi
    __wt_now=$(
        set +eu
        IFS=" $__wt_newline"
        \pwd -P
        \printf '%s\n' "${__wt_exports_stamp-}" "$@"
        __wt_newest_job=$! __wt_code=
        # The code of a function or an alias counts, with that of those that it calls and the variables that they read.
        # bash 3.2 needs the opening brackets of these patterns.
        for __wt_name in 1 2 3 4 5 deep; do
            set -- __wt_none $(\printf '%s\n' "$__wt_names $__wt_code" | command tr -cs '[:alnum:]_.:-' '\n' |
                command sed -n 's/^f://; /^__wt/d; /^[A-Za-z_]/p' | command sort -u)
            __wt_known=$__wt_code __wt_code=$(alias "$@"; typeset -f -- "$@")
            [ "$__wt_code" != "$__wt_known" ] || break
        done
        # In zsh, any word may be an alias.
        [ -z "$ZSH_VERSION" ] || __wt_code=$__wt_code$(alias -g)
        {
            [ "$__wt_name" = deep ] ||
            # dash and ash cannot print a function.
            { [ -z "$BASH_VERSION$ZSH_VERSION" ] && (\unalias -a; \type "$@") | command grep ' is a.* function'; } ||
            { [ "$__wt_code" ] && \printf '%s\n' "$__wt_code" | command grep -E -e '[$][{](!|[(][@a-zA-Z]*[Pe])' \
                -e '(^|[^[:alnum:]_./-])(eval|source|[.]|autoload|(declare|local|typeset) -[a-zA-Z]*n) ' -e '^[[:space:]]*"?[$]'; }
        } >/dev/null && \echo __wt_unlisted
        \printf '%s\n' "$__wt_code"
        [ -z "$__wt_code" ] || __wt_names="$__wt_names $(
            \printf '%s\n' "$__wt_code" | command grep -Eo '[$][{]?[A-Za-z_][A-Za-z0-9_]*' | command tr -d '${' |
            command grep -Evx '_|S?RANDOM|SECONDS|LINENO|HISTCMD|PIPESTATUS|(pipe)?status|(EPOCH|BASH|R?PROMPT|__w).*|PS.'
        )"
        for __wt_name in $(\echo "$__wt_names"); do
            case $__wt_name in (f:*) ;; (*) typeset -p $__wt_name || eval "\\echo \"\$$__wt_name\"";; esac
        done
    )
    eval "[ \"\${__wt_was_$__wt_key-}\" = \"\$__wt_now\" ] && __wt_stamp=\$__wt_stamp_$__wt_key || :"
    eval "__wt_was_$__wt_key=\$__wt_now __wt_stamp_$__wt_key=\$__wt_stamp"
    case $__wt_now in *"${__wt_newline}__wt_unlisted"* | *"${__wt_newline}declare -n"*) __wt_stamp=${__wt_stamp}x;; esac
    # The directory must not come in capitals.
    command stty -olcuc || :
    __wt_mark "context;$__wt_key;$__wt_stamp.${__wt_exports_stamp-};$(\pwd -P | command tr -d '\001-\037' | command cut -c -250)"
    __wt_last && :
} 2>/dev/null
