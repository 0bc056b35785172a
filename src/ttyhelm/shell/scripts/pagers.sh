# Keeps pagers out of a run, and gives the user's own back after it. All shells get this.
__wt_hiding=${__wt_hiding-} __wt_sudo=${__wt_sudo-}

# Each but the first outranks PAGER, and its program's own settings. A variable may be read-only.
__wt_for_pagers() {
    for __wt_name in PAGER MANPAGER GIT_PAGER SYSTEMD_PAGER AWS_PAGER PSQL_PAGER GH_PAGER; do
        "$__wt_builtin" eval "$1 $__wt_name \"\${$__wt_name+=\$$__wt_name}\" \"\${__wt_own_$__wt_name-=cat}\"" || :
    done 2>/dev/null
}

# These take a NAME, its value, and the user's own. A value is `=TEXT`, or empty if the variable is not set.
__wt_hide_pager() { [ "$2" = =cat ] || { export "$1=cat" && eval "__wt_own_$1=\$2"; }; }
__wt_show_pager() {
    unset "__wt_own_$1"
    case $2:$3 in =cat:) unset "$1";; =cat:*) export "$1$3";; esac
}

__wt_hide_pagers() {
    case " $__wc" in
        *export\ PAGER=* | *PAGER=cat* | *PAGER=\ * | *PAGER=\'\'* | *PAGER=\"\"*) ;;
        *[!_A-Z]PAGER=*) return 0;;
    esac
    __wt_hiding=yes
    __wt_for_pagers __wt_hide_pager
    case $__wt_sudo:$__wc in :*sudo\ *) __wt_wrap_sudo;; esac
}
__wt_show_pagers() {
    __wt_hiding=
    __wt_for_pagers __wt_show_pager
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
        { { { command sudo "$@" 2>&8 6>&- 7>&- 8>&-; echo "$?" >&7; } | command cat >&6; } 7>&1 |
            (IFS= read -r __wl; exit "${__wl:-130}"); } 6>&1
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
