"""`python dying.py N ARGUMENTS` is `narrows ARGUMENTS`, killed after N writes or removals."""

import itertools
import os
import signal
import sys

from narrows.flows.cli.entry_point import main
from narrows.store.storage.objects import Folder

CHANGES = itertools.count()


def fatal(change):
    def counted(folder, name, *arguments):
        if "lease_" not in name and next(CHANGES) >= int(sys.argv[1]):
            os.kill(os.getpid(), signal.SIGKILL)
        return change(folder, name, *arguments)

    return counted


for method in "put", "remove", "clear":
    setattr(Folder, method, fatal(getattr(Folder, method)))
sys.exit(main(sys.argv[2:]))
