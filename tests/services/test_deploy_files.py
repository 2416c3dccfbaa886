"""The files that cannot be run without a Docker engine or a Kubernetes cluster."""

import re
import shlex
import shutil
import sys

import jsonschema
import kubernetes_validate
import yaml
from driving import ROOT, call
from servers import program

from narrows.flows.cli.arguments import build_parser
from narrows.flows.config.sweep import Config, read_config

DEPLOY = ROOT / "deploy"


def check_command(words):
    if words[0] == "narrows":
        build_parser(words[1]).parse_args(words[1:])
    if words[0] == "dask":
        from distributed.cli import dask_scheduler, dask_worker

        command = {"scheduler": dask_scheduler, "worker": dask_worker}[words[1]].main
        assert not command.make_context(words[1], words[2:]).params.get("preload_argv")


def test_compose_publishes_only_on_loopback():
    keys = {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b"}
    shown = call(program("docker-compose"), "-f", DEPLOY / "compose.yaml", "config", **keys).ok()
    services = yaml.safe_load(shown.out)["services"]
    published = {
        name: [port["host_ip"] for port in s["ports"]]
        for name, s in services.items()
        if "ports" in s
    }
    assert published == {"prefect": ["127.0.0.1"], "s3": ["127.0.0.1"]}
    for service in services.values():
        check_command(service["command"])
    assert Config.parse(read_config(DEPLOY / "sweep.toml")).output.startswith("s3://narrows/")


def test_the_manifests_follow_their_schemas():
    cluster, job, policy = yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())
    (definition,) = (ROOT / ".tools/operator").rglob("crds/daskcluster.yaml")
    (version,) = yaml.safe_load(definition.read_text())["spec"]["versions"]
    jsonschema.validate(cluster, version["schema"]["openAPIV3Schema"])
    scheduler, worker = cluster["spec"]["scheduler"], cluster["spec"]["worker"]
    pods = [
        scheduler["spec"],
        worker["spec"],
        job["spec"]["jobTemplate"]["spec"]["template"]["spec"],
    ]
    inner = [("Service", scheduler["service"]), *(("Pod", pod) for pod in pods)]
    for resource in (
        job,
        policy,
        *({"apiVersion": "v1", "kind": kind, "spec": spec} for kind, spec in inner),
    ):
        kubernetes_validate.validate(
            resource, kubernetes_validate.utils.latest_version(), strict=True
        )
    assert scheduler["service"]["type"] == "ClusterIP"
    for pod in pods:
        check_command(pod["containers"][0]["args"])


def test_the_images_install_step_gives_a_working_command(corpus, tmp_path):
    method_config = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "")
    source = tmp_path / "source"
    source.mkdir()
    for line in re.findall(r"^COPY (?!--)(.*)", method_config, re.MULTILINE):
        call("cp", "-r", *line.split()[:-1], source / line.split()[-1], cwd=ROOT).ok()
    install = shlex.split(re.search(r" uv (sync .*)", method_config)[1])
    call(
        ROOT / ".tools/bin/uv",
        *install,
        "--python",
        sys.executable,
        cwd=source,
        UV_PROJECT_ENVIRONMENT=tmp_path / "env",
    ).ok()
    shutil.rmtree(source)
    flags = ("-o", tmp_path / "out", "-k", 4, "--cluster", "none")
    assert "Themes found" in call(tmp_path / "env/bin/narrows", "run", corpus, *flags).ok().out
