# For tmux's run-shell, which fills in the formats for the client that asks. This is typed on one line.
# Output, or a status other than 0, would be shown in the pane.
exec >/dev/null 2>&1;
t=$(command -v tmux || echo /proc/#{pid}/exe) s='#{socket_path}' c='#{client_tty}';
stay() { "$t" -S "$s" display-message -c "$c" ttyhelm-stays-$1; exit 0; };
# 1, on, keep-last or keep-group
case '#{destroy-unattached}#{exit-unattached}' in *[1nk]*) stay unattached;; esac;
started=$("$t" -S "$s" display-message -p -t '#{pane_id}' '##{pane_start_command}');
for name in $RELAYS; do case " $started " in *[!a-z.]$name[!a-z.]*) stay elsewhere;; esac; done;
shell=$("$t" -S "$s" show -gv default-command) id='#{session_id}';
case $shell in '' | *' '*) shell="'#{default-shell}' -l";; esac;
# The client leaves by way of `default-shell -c`. Under sshd bash then reads .bashrc, as fish always reads its
# own file, and may enter tmux again. So that shell is sh for this one list of commands, which nothing interrupts.
own=$("$t" -S "$s" show -v -t "$id" default-shell);
if [ "$own" ]; then set -- set -t "$id" default-shell "$own"; else set -- set -u -t "$id" default-shell; fi;
# tmux drops its own switch to the normal screen if the terminal is behind with a redraw.
# With TMUX set, a start-up file does not enter tmux again.
"$t" -S "$s" set -t "$id" default-shell /bin/sh ';' detach-client -t "$c" -E "printf '\033[?1049l';
    echo ttyhelm: outside tmux until exit;
    env SHELL='#{default-shell}' TMUX='$s,#{pid},0' $shell;
    exec '$t' -S '$s' attach-session -t '$id'" ';' "$@" || "$t" -S "$s" "$@";
exit 0
