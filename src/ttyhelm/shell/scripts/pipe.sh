# Runs `$0 -c $1` with pipes for its three streams, carried over the terminal as `shell/pipes.py` says.
# This is typed on one line of at most 1,000 bytes, so it is terse.
# In a session of its own the command has no /dev/tty, as under ssh. macOS has perl, but no setsid.
d() { exec setsid "$@"; };
(d true) 2>&- || d() { exec perl -MPOSIX -e 'setsid;exec@ARGV' "$@"; };
(d true) 2>&- || d() { exec "$@"; };
# With neither, it may well `kill 0`.
trap "" TERM;
# A terminal may split any write, so the last dd is its only writer. A pipe keeps a short write whole:
# up to 4,096 bytes on Linux, and 512 elsewhere, where lines are folded to fit.
echo | base64 -w900 >/dev/null 2>&1 && w=-w900 || w=;
u=$(uname 2>&1);
f() { printf "<$1:$2>" >&3; };
# dd takes what has come so far, where base64 alone would wait for a full buffer.
o() {
    n=0;
    while c=$(dd bs=65536 count=1 2>/dev/null | base64 $w) || exit; [ "$c" ]; do
        [ "$u" = Linux ] || c=$(echo "$c" | fold -w480) || exit;
        for l in $c; do f $1$n $l; n=$((n+1)); done;
    done;
    f $1$n;
};
# Blocks until the last stage has gone. That one signals the command first, which must not take input that
# was cut short for the whole. If the terminal is lost, these writes are how that stage finds out.
z() { while echo; do :; done >&3; exit; };
# Takes a whole batch off the terminal whether or not the command reads: none is left for the shell to
# run, and Ctrl-C never queues behind one.
i() {
    trap z 1 2 3;
    while l=$(dd bs=1 count=1 2>/dev/null); [ "$l" ] || [ -t 0 ]; do
        case $l in
            +) read n; c=$(cat);
                { [ "$n" = ${#c} ] && echo "$c" | base64 -d || f b0; } | { cat || cat >/dev/null; } 2>/dev/null; f a0;;
            .) exit;;
        esac;
    done;
    z;
};
# The terminal's signals no longer reach the command, so it first tells the last stage where to send them.
# Should it die before that, an empty line takes the place of its id.
k() { [ $p ] || read p; kill -$1 -$p; exit; };
p=;
{ i | { { (trap - TERM; d sh -c 'echo $$ >&3; exec "$0" -c "$1" 3>&-' "$0" "$1"); s=$?; echo >&3; f x$s; } 2>&1 >&4 4>&- | o e; } 4>&1 | o o; } 3>&1 |
{ trap "k 2" 2 3; trap "k 1" 1; read p; f r0 3>&1; dd bs=65536 || k 1; } 2>/dev/null
