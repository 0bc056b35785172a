# Keeps pagers out of a run, and gives the user's own back after it. All shells get this.
__wt_hiding=${__wt_hiding-} __wt_sudo=${__wt_sudo-}

# Each but the first outranks PAGER, and its program's own settings. The code for them is written out once, as an
# `eval` for each would add a third to a short run. A value is kept as `=TEXT`, or as nothing if it was not set.
__wt_save= __wt_cats= __wt_in=
for __wt_name in PAGER MANPAGER GIT_PAGER SYSTEMD_PAGER AWS_PAGER PSQL_PAGER GH_PAGER; do
    # A variable may be read-only, which in zsh would end the function.
    case ${ZSH_VERSION-} in '') __wt_try=command;; *) __wt_try="[[ \${parameters[$__wt_name]-} == *readonly* ]] ||";; esac
    __wt_save="$__wt_save __wt_own_$__wt_name=\"\${$__wt_name+=\$$__wt_name}\""
    __wt_cats="$__wt_cats $__wt_name=cat"
    __wt_in="$__wt_in case \${$__wt_name-}:\${__wt_own_$__wt_name-} in
        cat:) $__wt_try unset $__wt_name || :;; cat:*) $__wt_try export \"$__wt_name\$__wt_own_$__wt_name\" || :;; esac;"
done
# An `export` may stop at a read-only variable, and the others then go one by one.
case ${ZSH_VERSION-} in '') __wt_try=command;; *) __wt_try=eval;; esac
eval "__wt_swap_pagers_out() {
    $__wt_save
    $__wt_try export $__wt_cats || for __wt_name in $__wt_cats; do $__wt_try export \"\$__wt_name\" || :; done
} 2>/dev/null; __wt_swap_pagers_in() { $__wt_in } 2>/dev/null"
unset __wt_save __wt_cats __wt_in

__wt_hide_pagers() {
    case " $__wc" in
        *export\ PAGER=* | *PAGER=cat* | *PAGER=\ * | *PAGER=\'\'* | *PAGER=\"\"*) ;;
        *[!_A-Z]PAGER=*) return 0;;
    esac
    case $__wt_hiding in ?*) __wt_swap_pagers_in;; esac
    __wt_swap_pagers_out
    __wt_hiding=yes
    case $__wt_sudo:$__wc in :*sudo\ *) __wt_wrap_sudo;; esac
}
__wt_show_pagers() {
    __wt_hiding=
    __wt_swap_pagers_in
    case $__wt_sudo in ?*) __wt_sudo=; unset -f sudo;; esac
}

# Not where the command would notice a function, as `$!` does.
__wt_wrap_sudo() {
    case "$__wc " in *[!\&\<\>]\&[!\&\>]*) return 0;; esac
    case $(command -v sudo):$__wc in *sudo\(* | *'sudo ('* | *'function sudo'* | *-v\ sudo* | *which\ sudo* | *type\ sudo*) ;; /*)
        __wt_sudo=yes
        eval 'sudo() { { __wt_sudo_without_pager "$@" || return; } 8>&2 2>/dev/null; }';;
    esac
}

# sudo drops our variables, and its rules and its log would see any that we passed. So it gets only the user's
# words, and a program that does nothing but print is given a pipe, into which none pages.
__wt_sudo_without_pager() {
    if [ -t 1 ] && __wt_only_prints "$@"; then
        { { { set +e; command sudo "$@" 2>&8 6>&- 7>&- 8>&-; "$__wt_builtin" echo "$?" >&7; } | command cat >&6; } 7>&1 |
            (IFS= "$__wt_builtin" read -r __wl; exit "${__wl:-130}"); } 6>&1
    else
        command sudo "$@" 2>&8 8>&-
    fi
}
__wt_only_prints() {
    while :; do case ${1-} in -[nEHi] | --) shift;; -[ug]) [ $# -gt 1 ] || return 1; shift 2;; *) break;; esac; done
    [ "${1-}" ] || return 1
    __wl=${1##*/}
    shift
    [ "$__wl" != git ] || while :; do case $#:${1-} in 1:*) break;; *:-[Cc]) shift 2;; *) break;; esac; done
    case "$__wl $* " in
        *' edit '* | *' --edit'* | 'git config'*' -e '* | 'git tag'*' -'[asu]*) return 1;;
        man\ * | journalctl\ * | systemctl\ * | loginctl\ * | networkctl\ * | resolvectl\ * | timedatectl\ *) ;;
        systemd-analyze\ * | systemd-cgls\ * | coredumpctl\ list\ * | coredumpctl\ info\ * | psql*\ -[clf]\ *) ;;
        git\ log\ * | git\ show\ * | git\ diff\ * | git\ blame\ * | git\ grep\ * | git\ reflog\ * | git\ shortlog\ *) ;;
        git\ branch\ * | git\ tag\ * | git\ config\ * | git\ help\ * | git\ stash\ list\ * | git\ stash\ show\ *) ;;
        aws\ ssm\ * | aws\ ecs\ execute-command\ * | aws\ configure\ *) return 1;;
        aws\ *) ;;
        *) return 1;;
    esac
}
