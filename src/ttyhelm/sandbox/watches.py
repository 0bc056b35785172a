"""Has the kernel say which directories have changed, so that the others need not be listed again."""

import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from inotify_simple import INotify, flags, masks

# Others, such as NFS or a virtual machine's shared folder, can change without this kernel's knowing.
_LOCAL = {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}
_CHANGES = flags.CREATE | flags.DELETE | masks.MOVE | flags.MOVE_SELF | flags.ATTRIB
_MOUNTS = Path("/proc/self/mountinfo")
_MAX_WATCHES = Path("/proc/sys/fs/inotify/max_user_watches")


class Changes(NamedTuple):
    changed: set[int]  # watches
    moved: set[int]  # those of them whose directory was itself renamed


class Watches:
    """For the directories under `top`. An event is queued before the call that causes it returns."""

    def __init__(self, top: Path) -> None:
        self._inotify: INotify | None = None
        self._watches: set[int] = set()
        self._budget = 0
        with suppress(OSError):
            if sys.platform == "linux":
                self._mounts = _MOUNTS.read_bytes()
                self._budget = int(_MAX_WATCHES.read_text()) // 4  # the user's editor needs some too
                if _is_local(top):
                    self._inotify = INotify()
                    weakref.finalize(self, self._inotify.close)

    @property
    def has_room(self) -> bool:
        return len(self._watches) < self._budget

    def add(self, directory: str) -> int | None:
        """Its watch, which is the same under any name. None if its changes will not be reported."""
        return self._add(directory, _CHANGES | flags.ONLYDIR)

    def add_file(self, file: str) -> int | None:
        """A watch that reports when its number of names changes. None if there is no room for one."""
        return self._add(file, flags.ATTRIB) if self.has_room else None

    def _add(self, path: str, events: int) -> int | None:
        if self._inotify:
            with suppress(OSError):
                watch: int = self._inotify.add_watch(path, events | flags.DONT_FOLLOW)
                self._watches.add(watch)
                return watch
        return None

    def take_changes(self, file_matters: Callable[[str], bool]) -> Changes | None:
        """None if changes went unreported, so that no watch can be relied on any more."""
        if not self._inotify:
            return Changes(set(), set())
        events = self._inotify.read(timeout=0)
        if any(each.mask & flags.Q_OVERFLOW for each in events) or _MOUNTS.read_bytes() != self._mounts:
            return None
        self._watches -= {each.wd for each in events if each.mask & flags.IGNORED}
        return Changes(
            {
                each.wd
                for each in events
                if each.mask & flags.ISDIR or not each.name or file_matters(each.name)
            },
            {each.wd for each in events if each.mask & flags.MOVE_SELF},
        )


def _is_local(top: Path) -> bool:
    """Whether the file system that holds it is, and each one mounted below it."""
    kinds = {Path(each.mountpoint): each.fstype for each in psutil.disk_partitions(all=True)}
    holder = next((kinds[each] for each in (top, *top.parents) if each in kinds), "unknown")
    return {holder, *(kind for place, kind in kinds.items() if top in place.parents)} <= _LOCAL
