# Prints the process $1 and all that descend from it. This is typed on one line.
family=" $1 " last=;
pairs=$({ ps -A -o pid,ppid || grep PPid: /proc/[0-9]*/status; } 2>/dev/null | tr -c "0-9\n" " ");
until [ "$family" = "$last" ]; do
    last=$family;
    set -- $pairs;
    while [ $# -gt 1 ]; do
        case $family in *" $1 "*) ;; *" $2 "*) family="$family$1 ";; esac;
        shift 2;
    done;
done;
echo $family
