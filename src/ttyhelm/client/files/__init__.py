"""The local end of a transfer. Only clients read and write local files."""

from ttyhelm.client.files.downloader import download
from ttyhelm.client.files.local import Options
from ttyhelm.client.files.uploader import upload

__all__ = ["Options", "download", "upload"]
