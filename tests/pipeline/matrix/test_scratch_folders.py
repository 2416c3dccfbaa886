from filelock import FileLock

from narrows.matrix.scratch.folders import ScratchFolder, remove_abandoned_folders


def test_a_live_folder_stays_until_its_block_ends(tmp_path):
    with ScratchFolder(tmp_path) as folder:
        remove_abandoned_folders(tmp_path)
        assert folder.is_dir()
    assert list(tmp_path.iterdir()) == []


def test_a_lock_that_a_kill_left_without_its_folder_is_removed_at_once(tmp_path):
    with ScratchFolder(tmp_path) as folder:
        pass
    folder.with_suffix(".lock").touch()
    remove_abandoned_folders(tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_folder_whose_lock_is_cleared_as_it_is_made_takes_another(tmp_path, monkeypatch):
    acquire = FileLock.acquire

    def cleared_once(lock):
        monkeypatch.undo()
        acquire(lock)
        next(tmp_path.iterdir()).unlink()

    monkeypatch.setattr(FileLock, "acquire", cleared_once)
    with ScratchFolder(tmp_path) as folder:
        assert set(tmp_path.iterdir()) == {folder, folder.with_suffix(".lock")}
