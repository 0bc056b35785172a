# Answers with the stamp that it gave last for $__wt_key, or with $__wt_stamp if the shell's state has changed.
# After a dot comes a stamp for the exported variables and aliases alone, which is empty while they are as at first.
{
    __wt_now=$({ export -p; alias; } | __wt_lasting)
    if [ "$__wt_now" != "${__wt_exports-}" ]; then
        __wt_exports=$__wt_now __wt_exports_stamp=$__wt_stamp
        [ "$__wt_now" != "$(printf '%s\n' "${__wt_first_exports-}" | __wt_lasting)" ] || __wt_exports_stamp=
    fi
    __wt_now=$(
        set +eu
        IFS=' '
        pwd -P
        printf '%s\n' "$__wt_exports" "$@"
        for __wt_name in $(echo "$__wt_names"); do typeset -p $__wt_name || eval "echo \"\$$__wt_name\""; done
    )
    eval "[ \"\${__wt_was_$__wt_key-}\" = \"\$__wt_now\" ] && __wt_stamp=\$__wt_stamp_$__wt_key || :"
    eval "__wt_was_$__wt_key=\$__wt_now __wt_stamp_$__wt_key=\$__wt_stamp"
    __wt_mark "context;$__wt_key;$__wt_stamp.${__wt_exports_stamp-};$(pwd -P | tr -d '\001-\037' | cut -c -250)"
    __wt_last && :
} 2>/dev/null
