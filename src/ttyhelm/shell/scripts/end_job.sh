# Ends the process group $1 and the processes in $2: `timeout`, for one, leaves its group.
# Fails if any of them is beyond our reach, as under sudo. This is typed on one line.
exec 2>/dev/null;
# Cut short by a key, this would leave the job running in the background. Under an old bash, `stty` gets a TTOU.
trap "" INT QUIT TSTP TTOU;
kill -TERM -$1 $2; kill -CONT -$1 $2; sleep 0.3; kill -KILL -$1 $2; sleep 0.1;
stty sane;
exists() { if [ -d /proc/self ]; then [ -d /proc/$1 ]; else ps -p $1 >/dev/null; fi; };
for pid in $2; do exists $pid && ! kill -0 $pid && exists $pid && exit 1; done;
exit 0
