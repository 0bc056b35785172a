# Runs `$0 -c $1` on the terminal itself, as `shell/pipes.py` says. $k is a key that no output holds.
# This is typed on one line. Ctrl-C is the command's alone, and nobody could resume it after Ctrl-Z.
trap "" INT QUIT TERM TSTP;
stty echo;
m=$(stty -g);
trap : INT QUIT TERM;
printf "\36";
"$0" -c "$1";
s=$?;
trap "" INT QUIT TERM;
# Keys that the command left unread must not reach the shell. The daemon ends them with the key; should it
# be gone, three seconds of silence do.
stty "$m";
stty -echo -icanon -isig min 0 time 30;
printf "\36%s%03d" $k $s;
grep -q $k;
stty "$m"
