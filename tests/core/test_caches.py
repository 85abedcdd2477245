import os
import subprocess
import sys

from spatial_dtr.core import caches

PROGRAM = """
import spatial_dtr
spatial_dtr.keep_compiled_programs()
import jax
print(jax.jit(lambda x: 2 * x)(21))
"""


def test_programs_are_kept_and_a_damaged_one_is_compiled_again_without_a_word(tmp_path):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("JAX_")}
    environment["SPATIAL_DTR_CACHE"] = str(tmp_path)
    for _ in range(2):
        result = subprocess.run(
            [sys.executable, "-c", PROGRAM], env=environment, capture_output=True
        )
        assert (result.stdout.strip(), result.stderr) == (b"42", b"")
        (entry,) = (tmp_path / "compiled").iterdir()
        entry.write_bytes(entry.read_bytes()[:50])


def test_the_oldest_programs_go_first_and_the_folder_is_private(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"SPATIAL_DTR_CACHE": str(tmp_path)})
    monkeypatch.setattr(caches, "MAX_CACHE_BYTES", 25)
    folder = tmp_path / "compiled"
    folder.mkdir()
    folder.chmod(0o777)
    for age, name in enumerate("bac"):
        (folder / name).write_bytes(bytes(10))
        os.utime(folder / name, (1000 - age, 1000 - age))
    caches.keep_compiled_programs()
    assert sorted(file.name for file in folder.iterdir()) == ["a", "b"]
    assert os.name == "nt" or folder.stat().st_mode & 0o777 == 0o700
