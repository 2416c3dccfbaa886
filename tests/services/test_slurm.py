import os
import signal
from tempfile import TemporaryDirectory

from driving import ROOT, call, finish, finished_runs, start
from servers import Slurm, listening, until
from sweeping import RUNS, answer, wait_for_runs, write_config


def on_slurm(clean, folder, *flags):
    cluster = ("--cluster", "slurm", "--workers", 2, "--memory-limit", "1GB", "--interface", "lo")
    return clean.command(folder / "out", *cluster, "--job-folder", folder / "jobs", *flags)


def logs(folder):
    return [path.read_text() for path in (folder / "jobs").glob("*.err")]


def test_jobs_scale_up_over_tls_and_a_cancelled_one_is_replaced(slurm, clean, tmp_path):
    assert all(address.startswith("127.") for d in slurm.daemons for address in listening(d))
    process = start(*on_slurm(clean, tmp_path), **slurm.environment)
    wait_for_runs(process, tmp_path / "out", 2)
    assert listening(process) == {"127.0.0.1"}
    for job in until(lambda: len(jobs := slurm.jobs()) == 2 and jobs):
        slurm.ask("scancel", job)
    finish(process).ok()
    assert answer(tmp_path / "out") == clean.answer
    assert sum("Registered to:" in log and "tls://127.0.0.1" in log for log in logs(tmp_path)) >= 2
    until(lambda: not slurm.jobs(), 30)
    assert not list((tmp_path / "jobs").glob("narrows-*-*"))  # the keys


def test_a_worker_retires_before_its_wall_time_and_ctrl_c_cancels_the_jobs(slurm, clean, tmp_path):
    flags = ("--walltime", "00:01:00", "--restarts", 1000, "--workers", 1)
    process = start(*on_slurm(clean, tmp_path, *flags), **slurm.environment)
    until(lambda: sum("Registered to:" in log for log in logs(tmp_path)) >= 2, pause=0.5)
    wait_for_runs(process, tmp_path / "out", len(finished_runs(tmp_path / "out")) + 5)
    assert any("lifetime-reached" in log for log in logs(tmp_path))
    assert not slurm.jobs("--states=TIMEOUT")
    os.killpg(process.pid, signal.SIGINT)
    stopped = finish(process)
    assert (stopped.code, "Traceback" in stopped.err) == (130, False), stopped.err
    until(lambda: not slurm.jobs(), 30)


def test_jobs_that_cannot_run_end_the_command(slurm, clean, tmp_path):
    refused = call(*on_slurm(clean, tmp_path, "--queue", "nowhere"), **slurm.environment)
    refused.refused("Cannot submit a slurm job", "invalid partition")
    call(*on_slurm(clean, tmp_path, "--job-option", "gpus=1"), **slurm.environment).refused("gpus")
    broken = call(
        *on_slurm(clean, tmp_path, "--job-option", "python=/no/python"), **slurm.environment
    )
    assert (broken.code, "ended before their workers connected" in broken.err) == (1, True)


def test_the_job_array_of_the_deploy_folder(slurm, clean, tmp_path):
    config = write_config(tmp_path / "sweep.toml", clean.settings(tmp_path / "out"))

    def submit(*flags, then=()):
        return slurm.ask(
            "sbatch", "--parsable", *flags, ROOT / "deploy/sweep.sbatch", config, *then
        )[0]

    ready = submit(then=["--prepare-only"])
    shards = submit(f"--dependency=afterok:{ready}", "--array=1-3")
    last = submit(f"--dependency=afterany:{shards}")
    until(lambda: not slurm.jobs(), pause=0.5)
    assert f"{RUNS} already done" in (slurm.folder / f"slurm-{last}.out").read_text()
    assert answer(tmp_path / "out") == clean.answer


def test_some_shards_of_the_job_array_can_be_repeated(slurm, clean, tmp_path):
    config = write_config(tmp_path / "sweep.toml", clean.settings(tmp_path / "out"))
    script = ROOT / "deploy/sweep.sbatch"
    slurm.ask("sbatch", "--export=ALL,SHARDS=4", "--array=3", script, config)
    until(lambda: not slurm.jobs(), pause=0.5)
    assert len(finished_runs(tmp_path / "out")) == RUNS // 4


# Slurm's own limits need its database, so a submit plugin gives their answer.
ONE_JOB_AT_A_TIME = """
function slurm_job_submit()
    for _ in pairs(slurm.jobs) do
        slurm.log_user("QOSMaxSubmitJobPerUserLimit")
        return slurm.ESLURM_ACCOUNTING_POLICY or 2050
    end
    return slurm.SUCCESS
end
function slurm_job_modify() return slurm.SUCCESS end
"""


def test_a_limit_on_jobs_leaves_the_accepted_one_alone(clean, tmp_path):
    with TemporaryDirectory() as folder, Slurm(folder) as slurm:
        (slurm.folder / "job_submit.lua").write_text(ONE_JOB_AT_A_TIME)
        slurm.start("JobSubmitPlugins=lua")
        command = on_slurm(clean, tmp_path, "--workers", 4)
        ran = call(*command, **slurm.environment).ok()
        assert "takes no more jobs for now, so fewer run: sbatch: error: QOSMax" in ran.err
        assert (len(logs(tmp_path)), answer(tmp_path / "out")) == (1, clean.answer)
        refused = call(*command, "--seed", 1, **slurm.environment)  # Slurm remembers the first job.
    assert (refused.code, "Cannot submit a slurm job" in refused.err) == (1, True), refused.err
