# Answers with the stamp that it gave last for $__wt_key, or with $__wt_stamp if the shell's state has changed.
# An x follows it if the line reaches state that is not compared: through a function, an alias or a reference.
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
        __wt_newest_job=$!
        set -- __wt_none
        for __wt_name in $(\echo "$__wt_names"); do
            # bash 3.2 needs the opening brackets of these patterns.
            case $__wt_name in
                (f:*) set -- "$@" "${__wt_name#f:}";;
                (*) typeset -p $__wt_name || eval "\\echo \"\$$__wt_name\"";;
            esac
        done
        # An alias that only gives its program plain words hides nothing. dash and ash have no `typeset`.
        [ -z "$(
            alias "$@" | command grep -v "^\(alias \)*\([^=]*\)='\2 [-[:alnum:] =,./{}_]*[[:alnum:]}]'\$"
            alias -g | command grep '[$`]'
            \unalias -a
            typeset -f -- "$@"
            \type "$@" | command grep ' is a.* function'
        )" ] || \echo __wt_unlisted
    )
    eval "[ \"\${__wt_was_$__wt_key-}\" = \"\$__wt_now\" ] && __wt_stamp=\$__wt_stamp_$__wt_key || :"
    eval "__wt_was_$__wt_key=\$__wt_now __wt_stamp_$__wt_key=\$__wt_stamp"
    case $__wt_now in *__wt_unlisted | *'declare -n'*) __wt_stamp=${__wt_stamp}x;; esac
    # The directory must not come in capitals.
    command stty -olcuc || :
    __wt_mark "context;$__wt_key;$__wt_stamp.${__wt_exports_stamp-};$(\pwd -P | command tr -d '\001-\037' | command cut -c -250)"
    __wt_last && :
} 2>/dev/null
