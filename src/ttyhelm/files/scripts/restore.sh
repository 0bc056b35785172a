# Puts the terminal's modes back to $m after serve.sh, whose status is $0. Typed as that is.
# If serve.sh was stopped, data may be on its way, which the shell must not get. The daemon ends it with a
# dot; should the daemon be gone, five seconds of silence do. Status 9 says that this has been seen to.
# Keys stay signals, and INT (2) and QUIT (3) are ignored: as data, a Ctrl-C after the dot would be left for the shell.
# The job gets its Ctrl-C again, as a part that was just forking has missed it, and would print a file at the prompt.
trap "" 2 3 TSTP;
case $0 in 0|9);;*)kill -2 0;stty -echo -icanon isig min 0 time 50;printf "<%s>" gone;grep -Fqx .;esac;
stty $m;
exit $(($0?9:0))
