import time

import pytest

from spatial_dtr import InputError
from spatial_dtr.inputs.toml_files import read_toml

PAST_A_LIMIT = {
    "lists": ("a = " + "[" * 5000 + "]" * 5000, "30 deep"),
    "a few lists": ("a = " + "[" * 40 + "]" * 40, "30 deep"),
    "tables": ("a = " + "{a = " * 5000 + "1" + "}" * 5000, "30 deep"),
    "key": ("a" + ".a" * 200_000 + " = 1", "30 deep"),
    "header": ("[a" + ' . "b\\".".\'c\'' * 50_000 + "]", "30 deep"),
    "size": ("#" * 2_000_001, "limit of 2 MB"),
    "digits": ("a = " + "9" * 5000, "digits"),
    "hexadecimal": ("a = 0x" + "f" * 5000, "digits"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused_quickly(tmp_path, name):
    text, cause = PAST_A_LIMIT[name]
    (tmp_path / "study.toml").write_text(text)
    start = time.thread_time()
    with pytest.raises(InputError, match=rf"study\.toml.*{cause}"):
        read_toml(tmp_path / "study.toml")
    assert time.thread_time() - start < 3


def test_many_dots_and_brackets_are_no_depth(tmp_path):
    text = f"# {'.' * 80} {'[' * 80}\na.b.c = [{'0.5, ' * 80}]\nname = '{'St. Jean, ' * 80}'"
    (tmp_path / "study.toml").write_text(text)
    assert read_toml(tmp_path / "study.toml")["a"] == {"b": {"c": [0.5] * 80}}
