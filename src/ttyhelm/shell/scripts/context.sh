# Answers with the stamp that it gave last for $__wt_key, or with $__wt_stamp if the shell's state has changed.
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
        \printf '%s\n' "$__wt_exports" "$@"
        __wt_newest_job=$! __wt_code=
        # A function's code counts, with that of the functions that it calls and the variables that they read.
        # bash 3.2 needs the opening brackets of these patterns.
        case $__wt_names in (*f:*) for __wt_name in 1 2 3 4; do
            __wt_code=$(typeset -f -- none $(\printf %s "$__wt_names $__wt_code" | command tr -cs '[:alnum:]_.:-' '\n' |
                command sed -n 's/^f://; /^__wt/d; /^[A-Za-z_]/p' | command sort -u))
            [ "$__wt_code" ] || break
        done;; esac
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
    # The directory must not come in capitals.
    command stty -olcuc || :
    __wt_mark "context;$__wt_key;$__wt_stamp.${__wt_exports_stamp-};$(\pwd -P | command tr -d '\001-\037' | command cut -c -250)"
    __wt_last && :
} 2>/dev/null
