# A digest of where a command would run, as whom, and with what environment. Typed on one line.
{
    unset $__wt_terminals;
    echo "${BASH_VERSION-}:${ZSH_VERSION-}:${BB_ASH_VERSION-}"; pwd -P; umask; ulimit -a;
    command -p id; command -p uname -n; command -p ls -di / .;
    command -p readlink /proc/self/ns/mnt /proc/self/ns/net /proc/self/ns/pid;
    command -p env | command -p grep -v '^_=\|^__w' | command -p sort;
} | command -p cksum
