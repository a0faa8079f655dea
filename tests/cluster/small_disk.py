"""A disk that can be filled: a tmpfs that only this process and its children see, and that ends with them."""

import ctypes
import errno
import os
import subprocess
from pathlib import Path

CLONE_NEWUSER, CLONE_NEWNS = 0x10000000, 0x00020000


class SmallDisk:
    def __init__(self, folder: Path, mebibytes: int) -> None:
        """Needs no privilege, but must come before the process starts a thread."""
        user, group = os.getuid(), os.getgid()
        if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWUSER | CLONE_NEWNS):
            raise OSError(ctypes.get_errno(), "this case needs user namespaces, to mount a tmpfs of its own")
        for name, text in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")):
            Path("/proc/self", name).write_text(text)
        folder.mkdir(parents=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={mebibytes}m", "tmpfs", folder], check=True)
        self.folder = folder
        self._ballast = folder / "ballast"

    def fill(self) -> None:
        try:
            with open(self._ballast, "ab", buffering=0) as ballast:
                while True:
                    ballast.write(bytes(4096))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise

    def free(self) -> None:
        self._ballast.unlink(missing_ok=True)

    def unmount(self) -> None:
        """Leaves its files in the plain folder."""
        self.free()
        files = {file: file.read_bytes() for file in self.folder.iterdir()}
        subprocess.run(["umount", "--lazy", self.folder], check=True)
        for file, content in files.items():
            file.write_bytes(content)
