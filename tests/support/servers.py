"""Real servers on loopback, each with its own ports and folder."""

import getpass
import os
import shutil
import socket
import sqlite3
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
from driving import NARROWS, ROOT, call, kill

from narrows.flows.prefect.environment import default_environment

BIN = Path(NARROWS).parent
KEY, SECRET = "narrows-test-key", "narrows-test-secret-7f3a91"


def program(name):
    path = os.pathsep.join(
        map(str, [BIN, os.environ["PATH"], "/usr/sbin", ROOT / ".tools/services/bin"])
    )
    found = shutil.which(name, path=path)
    assert found, f"{name} is missing; `make test-services` installs it"
    return found


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [s.getsockname()[1] for s in sockets]


def until(condition, seconds=200, pause=0.02):
    """Its first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return value


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def family(process):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    return []


def listening(process):
    """The addresses on which it and its descendants listen."""
    found = set()
    for member in family(process):
        with suppress(psutil.NoSuchProcess):
            found |= {c.laddr.ip for c in member.net_connections() if c.status == "LISTEN"}
    return found


class Daemons(ExitStack):
    """Kills, on leaving, whatever it started."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.environment = Path(folder), {}
        self.folder.mkdir(parents=True, exist_ok=True)

    def launch(self, name, *arguments, **environment):
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                [program(name), *map(str, arguments)],
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env=os.environ | self.environment | {k: str(v) for k, v in environment.items()},
                start_new_session=True,
            )
        self.callback(kill, process)
        return process

    def log(self):
        return (self.folder / "log").read_text(errors="replace")


class Dask(Daemons):
    """`dask scheduler`, and workers in processes of their own."""

    def __init__(self, folder, tls=False, **environment):
        super().__init__(folder)
        (self.port,), self.environment = free_ports(1), environment
        self.address = f"{'tls' if tls else 'tcp'}://127.0.0.1:{self.port}"
        self.flags = ["--scheduler", self.address]
        self._common = [
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        if tls:
            from distributed import Security

            made = Security.temporary()
            cert = self.folder / "cert.pem"
            key = self.folder / "key.pem"
            cert.write_text(made.tls_ca_file)
            key.write_text(made.tls_client_key)
            self._common += [
                "--protocol",
                "tls",
                "--tls-ca-file",
                cert,
                "--tls-cert",
                cert,
                "--tls-key",
                key,
            ]
            self.flags += ["--tls-ca", cert, "--tls-cert", cert, "--tls-key", key]

    def scheduler(self):
        process = self.launch("dask", "scheduler", "--port", self.port, *self._common)
        until(lambda: is_open(self.port))
        return process

    def workers(self, *names, flags=()):
        before = self.log().count("Registered to")
        common = (
            "--nthreads",
            1,
            "--no-nanny",
            "--local-directory",
            self.folder,
            *self._common,
            *flags,
        )
        processes = [
            self.launch("dask", "worker", self.address, "--name", name, *common) for name in names
        ]
        until(lambda: self.log().count("Registered to") >= before + len(names))
        return processes


class S3(Daemons):
    """SeaweedFS, with the bucket `narrows`."""

    def __init__(self, folder):
        super().__init__(folder)
        names = [
            f"{part}.port{kind}"
            for part in ("s3", "master", "volume", "filer")
            for kind in ("", ".grpc")
        ]
        self._ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self._ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def start(self):
        from s3fs import S3FileSystem

        self.process = self.launch(
            "weed", "server", f"-dir={self.folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
            "-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=60", "-s3",
            "-s3.port.iceberg=0", *(f"-{name}={port}" for name, port in self._ports.items()),
        )  # fmt: skip
        until(lambda: is_open(self._ports["s3.port"]))
        endpoint = self.environment["AWS_ENDPOINT_URL"]
        self.files = S3FileSystem(
            key=KEY, secret=SECRET, endpoint_url=endpoint, use_listings_cache=False
        )

        def is_writable():
            with suppress(OSError):
                self.files.makedirs("narrows", exist_ok=True)
                self.files.pipe_file("narrows/ready", b"x" * 2**16)
                return True

        until(is_writable, pause=0.5)
        return self

    def stop(self):
        kill(self.process)


SLURM_CONF = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000 State=UNKNOWN
PartitionName=debug Nodes=localhost Default=YES MaxTime=INFINITE State=UP
"""


class Slurm(Daemons):
    def start(self, *settings):
        # Its daemons listen on the address of the host's name.
        assert socket.gethostbyname(socket.gethostname()).startswith("127."), (
            "map this host's name to loopback"
        )
        folder, key = self.folder, self.folder / "munge.key"
        (folder / "spool").mkdir()
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        conf = SLURM_CONF.format(folder=folder, ports=free_ports(2), user=getpass.getuser())
        (folder / "slurm.conf").write_text("\n".join([conf, *settings, ""]))
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        self.environment = {
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PATH": f"{BIN}:{os.environ['PATH']}",
        }
        files = (f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed", "log"))
        self.launch("munged", "-F", "--force", f"--socket={folder}/munge.sock", *files)
        until((folder / "munge.sock").exists)
        self.daemons = (
            self.launch("slurmctld", "-D"),
            self.launch("slurmd", "-D", "-N", "localhost"),
        )
        until(lambda: self.ask("sinfo", "--noheader", "--format=%t") == ["idle"], 60, 0.2)
        self.callback(self.drain)
        return self

    def ask(self, *command):
        return call(*command, cwd=self.folder, **self.environment).out.split()

    def jobs(self, *flags):
        return self.ask("squeue", "--noheader", "--format=%i", *flags)

    def drain(self):
        for job in self.jobs():
            self.ask("scancel", job)
        until(lambda: not self.jobs(), pause=0.2)


class Prefect(Daemons):
    def start(self):
        (port,) = free_ports(1)
        self.api = f"http://127.0.0.1:{port}/api"
        self.environment = {"PREFECT_API_URL": self.api, "PREFECT_HOME": str(self.folder)}
        self.launch(
            "prefect", "server", "start", "--host", "127.0.0.1", "--port", port, "--no-ui",
            PREFECT_SERVER_SERVICES_SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS=1,
            PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS=2,
        )  # fmt: skip
        until(lambda: is_open(port))
        return self

    def post(self, path, **body):
        """Through Prefect's client, which asks again when a busy server answers 503."""
        default_environment()
        from prefect.client.orchestration import SyncPrefectClient

        with SyncPrefectClient(self.api, httpx_settings={"trust_env": False}) as client:
            return client.request("POST", f"/{path}", json=body).json()

    def lock_database(self, seconds):
        """Holds SQLite's lock for writing, as the server's own services do now and then."""
        database = sqlite3.connect(self.folder / "prefect.db", timeout=60, check_same_thread=False)
        database.execute("BEGIN IMMEDIATE")
        threading.Timer(seconds, database.close).start()
