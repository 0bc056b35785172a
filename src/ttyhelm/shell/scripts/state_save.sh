# Writes this shell's state into the private folder $__wt_dir, as code for another shell of its kind. `top` is for
# that shell itself, as it decides how a command is parsed, and `job` is for the job's subshell.
# It runs in a subshell, and is typed on one line. $__wt_words has the words of the job's command.
__wt_cd_to() {
    printf '"$__wt_builtin" cd -- %s >/dev/null\n' "$(printf '%s\n' "$1" | command -p sed "s/'/'\\\\''/g; 1s/^/'/; \$s/\$/'/")";
};
__wt_cd=$(__wt_cd_to "$PWD");
__wt_sum=$(eval "$__wt_check") && __wt_umask=$(umask) && umask 77 || exit;
for __wt_base in /dev/shm /tmp ""; do command -p mkdir "${__wt_base:?}/$__wt_dir" && break; done;
__wt_dir=$__wt_base/$__wt_dir;
exec 3>"$__wt_dir/top" >"$__wt_dir/job" || exit;
printf '%s\n' "$__wt_cd" '\unalias -a' >&3;
[ -z "${OLDPWD-}" ] || __wt_cd_to "$OLDPWD";
printf '%s\n' "$__wt_cd || { echo 'ttyhelm: the directory of the job has gone'; exit 1; }" "umask $__wt_umask";
for __wt_name in c d f n s v; do echo "ulimit -S -$__wt_name $(ulimit -S -$__wt_name)"; done;
if [ "${BASH_VERSION-}" ]; then
    { alias -p; shopt -p extglob expand_aliases; } >&3;
    echo 'shopt -s extglob';
    compgen -A function | while IFS= builtin read -r __wt_name; do
        case $__wt_name in __w[tcxyl]*) ;; *) declare -f -- "$__wt_name";; esac;
    done;
    declare -F | command -p grep -v '^declare -f \| __wt';
    echo "for __wt_name in \$(compgen -e); do case \$__wt_name in $__wt_own_names) ;; *) unset -v \$__wt_name;; esac; done";
    eval "__wt_is_own() { case \$1 in $__wt_own_names) ;; *) return 1;; esac; }";
    compgen -v | while IFS= builtin read -r __wt_name; do
        case $__wt_name in
            BASH | BASHOPTS | BASHPID | BASH_[ACLRSV]* | BASH_EXEC* | FUNCNAME | GROUPS | DIRSTACK | PIPESTATUS | EPOCH*) ;;
            # Setting this anew crashes bash 3.2.
            COMP_WORDBREAKS) ;;
            *) __wt_is_own "$__wt_name" || { printf 'unset -v %s && ' "$__wt_name"; declare -p "$__wt_name" || echo :; };;
        esac;
    done;
    alias -p; shopt -p; shopt -po pipefail;
elif [ "${ZSH_VERSION-}" ]; then eval '
    __wt_options=$(for __wt_name in "${(@k)options[@]}"; do builtin print -r -- "options[$__wt_name]=${options[$__wt_name]}"; done);
    emulate zsh'; eval '
    __wt_own_names="(${__wt_own_names// })";
    alias -L >&3;
    functions -- ${${(k)functions}:#(__w[tcxyl]*|TRAP*)};
    builtin print -r -- "unsetopt ksharrays shglob; for __wt_name in \${(k)parameters[(R)*export*]}; do case \$__wt_name in $__wt_own_names ;; *) unset \$__wt_name;; esac; done";
    for __wt_name in ${${(k)parameters}:#${~__wt_own_names}}; do
        case ${parameters[$__wt_name]} in
            *readonly*) ;;
            *export*) builtin print -r -- "export $__wt_name=${(qq)${(P)__wt_name}}";;
            *special* | *hide* | *tied* | undefined) ;;
            *) builtin print -rn -- "unset $__wt_name; "; typeset -p $__wt_name;;
        esac;
    done;
    alias -L;
    builtin print -rl -- ${${(f)__wt_options}:#*\[(interactive|monitor|zle|shinstdin|stdin|login|singlecommand|onecmd|privileged|restricted|xtrace|verbose)\]*}';
else
    # dash and ash cannot print a function, or an alias as code.
    (IFS=' '; type $__wt_words) | command -p grep -q ' is a.* function\| is an alias' && exit;
    printf '%s\n' "for __wt_name in \$(export -p | command -p sed -n 's/^export \\([A-Za-z0-9_]*\\).*/\\1/p'); do";
    echo "case \$__wt_name in $__wt_own_names) ;; *) unset \$__wt_name;; esac; done";
    (eval "$(set | command -p sed -n "s/^\([A-Za-z_][A-Za-z0-9_]*\)=.*/case \1 in $__wt_own_names) unset \1;; esac/p")";
        set; export -p);
    set +o | command -p grep pipefail;
fi;
echo "__wt_sum='$__wt_sum'";
for __wt_name in a f u C x; do case $__wt_set in *$__wt_name*) echo "set -$__wt_name";; esac; done;
: >"$__wt_dir/whole"
