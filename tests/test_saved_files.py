import pytest
from keep_saved import FOLDER, go_on, next_night
from zoo import COMBINERS, LEARNERS

import regretless as rl
from regretless.files.state import read_state

FILES = sorted(FOLDER.glob("*/*.json"))


def test_every_learner_has_a_kept_file():
    assert {path.stem for path in FILES} >= set(LEARNERS | COMBINERS)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_file_of_an_earlier_release_goes_on_as_it_did(path):
    assert go_on(rl.load(path)) == pytest.approx(read_state(path)["expected"], abs=1e-6)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*/jobs/*.json")), ids=lambda path: path.stem)
def test_a_job_of_an_earlier_release_goes_on_as_it_did(path, tmp_path):
    expected = read_state(path)["expected"]
    assert next_night(path.stem, path, tmp_path) == pytest.approx(expected, abs=1e-6)
