# Reads `pipe.sh` and runs it. The command's own lines follow that one, only for the site to see: if it holds
# one back, they do not add up to $2. This is typed on one line inside single quotes, so it has none.
echo | dd 2>/dev/null | base64 | base64 -d >/dev/null || exit;
# A Ctrl-C must not cut short the restoring of the modes.
q() { trap "" INT; stty echo isig; };
trap q EXIT;
trap "q; exit 130" INT;
stty -isig ixon || exit;
printf "\36";
IFS= read -r p;
(
    LC_ALL=C n=1 s=${#p};
    while IFS= read -r l || exit; [ "$l" = "${l%__wt_over 0}" ]; do n=$((n+1)) s=$((s+${#l})); done;
    [ "$n.$s$l" = "$2 __wt_over 0" ]
) || exit;
stty -echo isig;
printf "\36";
eval "${p#__wt+}"
