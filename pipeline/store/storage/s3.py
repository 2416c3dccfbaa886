"""The connection to S3 that stores and inputs share, and what its errors mean.

Each process finds its own credentials and endpoint in AWS's usual environment variables and files.
Only URLs are passed between processes.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from narrows.errors import InputError, StoreAccessError, TransientError

ATTEMPTS = 10  # per request; with botocore's exponential backoff, they span about a minute

T = TypeVar("T")


def _attempts() -> int:
    given = os.environ.get("AWS_MAX_ATTEMPTS", "")
    return int(given) if given.isdecimal() else ATTEMPTS


def connect(anonymous: bool = False) -> Any:
    """Return an s3fs file system that caches no listing, and leaves retries to botocore."""
    try:
        from s3fs import S3FileSystem
    except ImportError:
        raise InputError("S3 needs s3fs: pip install s3fs") from None
    system = S3FileSystem(
        use_listings_cache=False,
        max_concurrency=1,  # Otherwise each read first asks for the object's size.
        config_kwargs={"retries": {"mode": "standard", "total_max_attempts": _attempts()}},
        **({"anon": True} if anonymous else {}),
    )
    system.retries = 1  # Its own tries would multiply botocore's.
    return system


def read_whole(read: Callable[[], T]) -> T:
    """Call `read` again if the object's body breaks off, which botocore does not retry."""
    from aiohttp import ClientPayloadError
    from botocore.exceptions import IncompleteReadError, ResponseStreamingError

    for _ in range(_attempts() - 1):
        with suppress(ClientPayloadError, IncompleteReadError, ResponseStreamingError):
            return read()
    return read()


@contextmanager
def s3_errors(url: str, remedy: str = "") -> Iterator[None]:
    """Turn the errors of s3fs and botocore into `StoreAccessError` or `TransientError`.

    `remedy` ends the message if access is denied. A `FileNotFoundError` passes unchanged.
    """
    from aiohttp import ClientError
    from botocore import exceptions

    no_credentials = exceptions.NoCredentialsError, exceptions.PartialCredentialsError
    try:
        yield
    except (FileNotFoundError, InputError, TransientError):
        raise
    except (PermissionError, exceptions.ProfileNotFound, *no_credentials) as error:
        raise StoreAccessError(
            f"No access to {url}: {str(error).rstrip('.')}. Check the bucket's policy, and the AWS "
            "credentials, which the command and each worker take from their own environment."
            + remedy
        ) from None
    except (ValueError, exceptions.ParamValidationError) as error:
        message = f"Check {url} and the AWS settings, such as AWS_ENDPOINT_URL: {error}."
        raise StoreAccessError(message) from None
    except (exceptions.BotoCoreError, ClientError, OSError) as error:
        raise TransientError(f"S3 failed at {url}: {str(error).rstrip('.')}.") from None
