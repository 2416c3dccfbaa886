"""`narrows explore`: serve a store's themes and rows to a browser on this machine."""

import logging
import os
import socket
import threading
import webbrowser
from argparse import Namespace
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn

from narrows.errors import InputError
from narrows.flows.cli.commands.export import trend_options
from narrows.flows.cli.flags import as_flags
from narrows.flows.explorer.server import HOSTS, Explorer
from narrows.flows.explorer.session import Session
from narrows.flows.stages.keeping.revising import require_head
from narrows.store.legacy import read_history
from narrows.store.root import INDEX, Store
from narrows.store.storage.objects import Folder

log = logging.getLogger(__name__)


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((HOSTS[0], port))
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on port {port} ({error}). Give another --port.") from None


def _index_folder(store: Store, arguments: Namespace, stack: ExitStack) -> Path:
    """The index holds the texts, so by default it does not outlast the store or a `forget`."""
    if arguments.index:
        return Path(arguments.index).expanduser()
    if (
        isinstance(store.objects, Folder)
        and not arguments.read_only
        and os.access(store.url, os.W_OK)
    ):
        return Path(store.url, INDEX)
    return Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))


def execute(arguments: Namespace) -> None:
    os.environ["HF_HUB_OFFLINE"] = "1"  # Tags use the store's model only if it is here.
    store = Store(arguments.store)
    require_head(read_history(store), arguments.sweep)
    with ExitStack() as stack:
        listener = stack.enter_context(_listening(arguments.port))
        folder = _index_folder(store, arguments, stack)
        if not (folder.is_dir() and any(folder.iterdir())):
            log.info("Indexing the rows, which takes about a minute for a million.")
        options = trend_options(arguments)
        session = Session(
            store.url, arguments.sweep, folder, options, is_read_only=arguments.read_only
        )
        _, views = session.latest()
        if options.by:
            views.index.column(options.by)  # This raises if there is none.
        threading.Thread(target=session.watch, daemon=True).start()
        explorer = Explorer(session, as_flags)
        site = f"http://{HOSTS[0]}:{listener.getsockname()[1]}"
        print(f"{site}/{explorer.token}/", flush=True)
        log.info("Open that link. Ctrl-C stops the explorer.")
        if not arguments.no_browser:
            link = f"{site}/{explorer.ticket}/"
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        config = uvicorn.Config(
            explorer.app,
            log_level="warning",
            access_log=False,
            ws="none",
            lifespan="off",
            timeout_graceful_shutdown=5,
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
