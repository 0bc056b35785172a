# Takes what `state_save` wrote, and fails unless a subshell that is given it has the same digest. Typed on one line.
__wt_state=;
for __wt_base in /dev/shm /tmp; do
    if [ -O "$__wt_base/$__wt_dir/whole" ]; then
        __wt_state=$(command -p cat "$__wt_base/$__wt_dir/job") __wt_top=$(command -p cat "$__wt_base/$__wt_dir/top");
        command -p rm -r "$__wt_base/$__wt_dir";
    fi;
done;
(__wt_sum=; \unalias -a; eval "$__wt_state"; set +aux; [ "$__wt_sum" ] && [ "$__wt_sum" = "$(eval "$__wt_check")" ]) >/dev/null &&
{ eval "$__wt_top"; :; }
