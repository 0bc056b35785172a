# Runs the requests that come over the terminal, as `files/frames.py` says.
# This is typed on one line inside single quotes, so it is terse and has none.
# Every way out is q, which becomes restore.sh ($r) with no moment at which a key could end it. It is `exec`,
# not `eval`: bash, leaving from within `read`, would put back the modes that this had found.
q(){ trap "" 2 3;exec sh -c "$r" $1;};
trap "q 1" 2 3;
trap "" TSTP XFSZ;
export LC_ALL=C;
# A read gives up after five seconds of silence, so that lost bytes starve nothing for long.
{ command -v dd>/dev/null||dd;}&&:|base64 -d&&stty raw -echo isig min 0 time 50||q 9;
exec 2>/dev/null 3>&1;
# t SIZE COUNT takes exactly that much. head -c may read too far, and dd alone too little.
t(){ dd bs=$1 count=$2 iflag=fullblock;};
:|t 1 1||t(){ dd ibs=1 obs=65536 count=$(($1*$2));};
# $h checks frames, and $e is its sum of nothing.
for h in md5sum sha256sum "openssl dgst -sha256 -r" "shasum -a 256" :;do e=$(:|$h)&&break;done;
e=${e%% *};
printf "<0::$e>";
# Silence fails one read. A lost terminal fails them all.
n=0;
while [ $n -lt 999 ];do
    # Without -n, bash reads past the line.
    read -r ${BASH:+-n999} k s l&&n=0||n=$((n+1));
    case $k in
        %quit[09])q ${k#*t};;
        %run)c=$(t "$l" 1|base64 -d);case $(printf %s "$c"|$h) in "$s "*)eval "$c";;*)printf "<0::$e>";;esac;;
        %put)put "$s" $l;;
    esac;
done;
q 1
