# Ends each process that has $1 in its environment, with its descendants and the process session that it leads.
# SIGKILL comes after $2 tenths of a second. Prints `ended`, `absent`, or `left` and the survivors' ids.
# A container may have no ps and no pkill, so this needs only grep, sleep and /proc.
command -v grep >/dev/null || { echo "there is no grep" >&2; exit 1; }
exec 2>/dev/null
mark=$1 grace=$2 known=' '

any_alive() {
    for file in $(grep -l "$mark" /proc/[0-9]*/environ); do
        # A tmux server holds other people's sessions too, and its panes inherit the mark.
        grep -q TMUX_PANE= "$file" || grep -q '^tmux: server' "${file%/*}/comm" && continue
        pid=${file#/proc/}
        known="$known${pid%/*} "
    done
    grew=yes
    while [ "$grew" ]; do
        grew= alive=
        for file in /proc/[0-9]*/stat; do
            read -r line <"$file" || continue
            pid=${line%% *}
            set -- ${line##*") "} # state, parent, group, session
            case $known in
            *" $pid "*) ;;
            *" $2 "* | *" $4 "*) known="$known$pid " grew=yes ;;
            *) continue ;;
            esac
            [ "$1" = Z ] || alive="$alive $pid"
        done
    done
    [ "$alive" ]
}

any_alive || { echo absent; exit; }
for signal in HUP TERM CONT; do kill -s $signal $alive; done
waited=0
while any_alive; do
    [ $waited -lt $((grace + 10)) ] || { echo "left$alive"; exit; }
    [ $waited -lt "$grace" ] || kill -s KILL $alive
    sleep 0.1 || { sleep 1; waited=$((waited + 4)); }
    waited=$((waited + 1))
done
echo ended
