"""A system call filter for what namespaces leave open.

Unix sockets are refused unless `unix_sockets.py` supervises them. Neither vsock nor the kernel's keyring
belongs to a namespace. io_uring is refused because it makes sockets unseen by the filter.
"""

import errno
import socket
import struct
from typing import NamedTuple

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24  # in struct seccomp_data
_ALLOW, _NOTIFY, _REFUSE = 0x7FFF0000, 0x7FC00000, 0x00050000 | errno.EPERM
_X32_CALLS = 0x40000000
_SOCKET_TYPE = 0xF
_AF_NETLINK = 16

Instruction = tuple[int, int, int, int]  # operation, how many to skip if true and if false, operand


class Calls(NamedTuple):
    architecture: int
    socket: int
    socketpair: int
    connect: int
    seccomp: int
    refused: tuple[int, ...]  # add_key, request_key, keyctl, io_uring_setup


MACHINES = {
    "x86_64": Calls(0xC000003E, 41, 53, 42, 317, (248, 249, 250, 425)),
    "aarch64": Calls(0xC00000B7, 198, 199, 203, 277, (217, 218, 219, 425)),
}


def program(calls: Calls, *, unix_sockets: bool) -> bytes:
    """Classic BPF, as `bwrap --seccomp` reads it."""
    allow, refuse = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _REFUSE)
    # A datagram socket, even one of a pair, could send to a path without connecting.
    connected = _if_any([socket.SOCK_STREAM, socket.SOCK_SEQPACKET], allow)
    types = [_load(_SECOND_ARGUMENT), (_AND, 0, 0, _SOCKET_TYPE), *connected, refuse]
    families = [
        _load(_FIRST_ARGUMENT),
        *_if_any([socket.AF_INET, socket.AF_INET6, _AF_NETLINK], allow),
        *_if_any([socket.AF_UNIX] * unix_sockets, *types),
        refuse,
    ]
    instructions = [
        *(_load(_ARCHITECTURE), (_IF_EQUAL, 1, 0, calls.architecture), refuse),
        *(_load(_NUMBER), (_IF_AT_LEAST, 0, 1, _X32_CALLS), refuse),
        *_if_any([*calls.refused], refuse),
        *_if_any([calls.socket], *families),
        *_if_any([calls.socketpair], *types),
        allow,
    ]
    return _packed(instructions)


def notifying(calls: Calls) -> bytes:
    """Hands each `connect` to a listener. A refusal by `program` comes before that."""
    return _packed(
        [_load(_NUMBER), *_if_any([calls.connect], (_RETURN, 0, 0, _NOTIFY)), (_RETURN, 0, 0, _ALLOW)]
    )


def _packed(instructions: list[Instruction]) -> bytes:
    return b"".join(struct.pack("=HBBI", *each) for each in instructions)


def _load(offset: int) -> Instruction:
    return _LOAD, 0, 0, offset


def _if_any(values: list[int], *then: Instruction) -> list[Instruction]:
    return [each for value in values for each in ((_IF_EQUAL, 0, len(then), value), *then)]
