# Answers with the stamp that it gave last for $__wt_key, or with $__wt_stamp if the shell's state has changed.
{
    __wt_now=$(
        set +eu
        IFS=' '
        unset OLDPWD
        pwd -P; export -p | grep -v -e ' _=' -e ' __w'; alias
        printf '%s\n' "$@"
        for __wt_name in $(echo "$__wt_names"); do typeset -p $__wt_name || eval "echo \"\$$__wt_name\""; done
    )
    eval "[ \"\${__wt_was_$__wt_key-}\" = \"\$__wt_now\" ] && __wt_stamp=\$__wt_stamp_$__wt_key || :"
    eval "__wt_was_$__wt_key=\$__wt_now __wt_stamp_$__wt_key=\$__wt_stamp"
    __wt_mark "context;$__wt_key;$__wt_stamp;$(pwd -P | tr -d '\001-\037' | cut -c -250)"
    __wt_last && :
} 2>/dev/null
