"""Files that the kernel makes up as they are read, as in /proc and /sys.

Their size is given as nothing or as one page, and each read may differ. So the far shell reads one once and
holds it in memory, and it is that copy which travels and is verified.
"""

from ttyhelm.api.errors import TooLarge
from ttyhelm.files.far_side import PER_FILE_S, FarSide, not_understood
from ttyhelm.files.frames import command
from ttyhelm.files.listing import Found

CLAIMED_SIZES = (0, 4096, 16384, 65536)
_MAX_BYTES = 32 * 1024 * 1024


async def hold_generated(far: FarSide, files: list[Found]) -> dict[str, int]:
    """Corrects the sizes of such files, and gives the number under which each path is held."""
    if not (suspects := [each for each in files if each.entry.size in CLAIMED_SIZES]):
        return {}
    paths, claimed = [path for path, _ in suspects], sum(entry.size for _, entry in suspects)
    work_s = PER_FILE_S * len(paths)
    if (await far.ask("read a file", "count", claimed + 1, *paths, work_s=work_s)).strip() == str(claimed):
        return {}
    held = {path: number for number, path in enumerate(dict.fromkeys(paths))}
    holding = "\n".join(command("hold", number, path, _MAX_BYTES + 1) for path, number in held.items())
    words = (word for path in paths for word in (held[path], path))
    answer = await far.ask("read a file", "held_sizes", *words, first=holding, work_s=work_s, in_full=True)
    try:
        for (path, entry), size in zip(suspects, answer.split(), strict=True):
            entry.size = int(size)
            if entry.size > _MAX_BYTES:
                raise TooLarge(
                    f"{path} has no size, and gives over 32 MB", "copy what you need to a file first"
                )
    except ValueError:
        raise not_understood() from None
    return held
