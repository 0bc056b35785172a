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
        eval 'sudo() { { __wt_sudo_without_pager "$@" && :; } 8>&2 2>/dev/null; }';;
    esac
}

# sudo drops our variables, and refuses a command that comes with any unless the rule for it is ALL.
# It always keeps TERM, and systemd's programs do not page on a dumb terminal.
__wt_sudo_without_pager() {
    __wt_plan_sudo "$@"
    eval "$__wt_code 2>&8 8>&-" && :
}
__wt_plan_sudo() {
    __wt_code='command sudo "$@"'
    [ -t 1 ] || return 0
    while :; do case ${1-} in -[nEHi]) shift;; -[ug]) shift; shift || return 0;; '' | -*) return 0;; *) break;; esac; done
    case $(LC_ALL=C command sudo -n -l 2>/dev/null </dev/null | tail -n 1):" $* " in
        *NOSETENV* | *PAGER=*) ;;
        *'(ALL'*' ALL: '*) __wt_code='command sudo PAGER=cat MANPAGER=cat GIT_PAGER=cat SYSTEMD_PAGER=cat AWS_PAGER=cat PSQL_PAGER=cat GH_PAGER=cat "$@"';;
        *' edit '*) ;;
        *) case ${1##*/} in *ctl | systemd-*) __wt_code="TERM=dumb $__wt_code";; esac;;
    esac
}
