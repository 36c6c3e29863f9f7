import pytest

from vos import VosError
from vos.core.settings.job import JobSettings
from vos.core.settings.propagate import PropagateSettings


def test_a_file_typed_on_windows(tmp_path):
    file = tmp_path / "a.toml"
    file.write_bytes(b'\xef\xbb\xbf# Row 7\r\n\r\nPreset = "ACCURATE"\r\ndevice = "CPU"\r\nencoder = "Runs/Fast"\r\n')
    assert PropagateSettings.load(file) == PropagateSettings(preset="accurate", device="cpu", encoder="Runs/Fast")


@pytest.mark.parametrize(
    ("text", "cause"),
    [('preset = "quick"', "'quick' is not valid"), ("prest = 1", "no setting 'prest'"), ("preset fast", "line 1")],
)
def test_faults_name_their_cause(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(VosError, match=cause):
        PropagateSettings.load(tmp_path / "a.toml")


def test_a_number_in_quotes(tmp_path):
    (tmp_path / "a.toml").write_text('stride = "8"')
    assert PropagateSettings.load(tmp_path / "a.toml").stride == 8


def test_a_bad_flag_is_not_blamed_on_the_file(tmp_path):
    (tmp_path / "a.toml").write_text('preset = "fast"')
    with pytest.raises(VosError, match="'quick' is not valid") as caught:
        PropagateSettings.load(tmp_path / "a.toml", preset="quick")
    assert caught.value.path is None


def test_one_class_needs_no_list(tmp_path):
    (tmp_path / "a.toml").write_text('classes = "apple"')
    assert JobSettings.load(tmp_path / "a.toml").classes == JobSettings.load(classes="apple").classes == ("apple",)
