import json
import re
from pathlib import Path

import pandas as pd
import pytest

import spatial_dtr
from spatial_dtr import InputError
from spatial_dtr.core import storage
from spatial_dtr.spatial.model.learned import load_priors
from spatial_dtr.spatial.planning.scenarios.checkpoints import Checkpoints

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"


@pytest.fixture
def file(tmp_path):
    spatial_dtr.load_policy(FIXTURES / "recall-score.json").save(tmp_path)
    return tmp_path / "policy.json"


def test_a_policy_with_any_digit_changed_is_refused(file):
    text = file.read_text()
    digits = list(re.finditer(r"(?<=\.)\d", text))
    assert len(digits) > 5
    for digit in digits:
        file.write_text(f"{text[: digit.start()]}{(int(digit[0]) + 1) % 10}{text[digit.end() :]}")
        with pytest.raises(InputError, match="is damaged"):
            spatial_dtr.load_policy(file)


def test_a_policy_that_an_editor_only_laid_out_anew_decides_as_before(file):
    visits = spatial_dtr.read_table(FIXTURES / "visits.csv")
    before = spatial_dtr.load_policy(file).decide(visits)
    text = json.dumps(json.loads(file.read_bytes()), indent=4)
    file.write_text(text, "utf-8-sig", newline="\r\n")
    pd.testing.assert_series_equal(spatial_dtr.load_policy(file).decide(visits), before)


def test_a_damaged_checkpoint_is_not_used(tmp_path):
    saved, file = Checkpoints(tmp_path), tmp_path / "key.json"
    saved.save("key", {"weights": {10: 0.25, 9: 1.0}})
    assert saved.load("key")["weights"] == {"10": 0.25, "9": 1.0}
    file.write_text(file.read_text().replace("0.25", "0.35"))
    assert saved.load("key") is None


@pytest.mark.parametrize("load", [spatial_dtr.load_policy, load_priors])
def test_json_that_is_too_deep_or_too_large_is_refused(file, load):
    file.write_text("[" * 100_000 + "]" * 100_000)
    with pytest.raises(InputError, match=r"policy\.json is"):
        load(file)
    with file.open("wb") as opened:
        opened.truncate(storage.MAX_JSON_BYTES + 1)
    with pytest.raises(InputError, match="limit of 200 MB"):
        load(file)
