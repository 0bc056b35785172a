# Defines the helpers, whose text the lines before have put in variables. This is typed on one line.
[ "${__wt_old:-${__wt_shell-}}" = "${__wt_shell-}" ] || __wt_kind=changed;
eval "__wc=\${__wt_common-}\${__wt_$__wt_kind-}";
unset __wt_common __wt_bash __wt_zsh __wt_sh;
case " $__wt_sizes " in
    *" $__wt_kind.${#__wc} "*)
        # The user's aliases must not get into our functions. A $(...) is read again as it runs, so there we write `command`.
        # Nor must zsh's options for another shell's syntax.
        case $__wt_kind in
            bash) __wt_aliases=$(shopt -p expand_aliases) || :; shopt -u expand_aliases;;
            zsh) __wt_aliases=;
                for __wt_name in aliases shglob ignorebraces ignoreclosebraces ksharrays; do
                    __wt_aliases="$__wt_aliases options[$__wt_name]=${options[$__wt_name]}"; unsetopt "$__wt_name";
                done;;
            *) __wt_aliases=:;;
        esac;
        eval "$(command printf %b "$__wc"); $__wt_aliases";
        __wt_hook;
        __wt_sane_modes;
        __wt_mark "ready;$__wt_shell;$$;$(command id -un 2>/dev/null);$(command uname -n 2>/dev/null)$__wt_goes_on";;
    *) command printf "\033]7770;%s;hello;%s\007" "$__wt_token" "$__wt_kind";;
esac
