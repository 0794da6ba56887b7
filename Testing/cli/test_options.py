import pytest

from ParotidSegLib.atlas import cases, training


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("segment ct -o x.nrrd --left Parotid", "--left"),
        ("batch in -o out --model m --right Parotid", "--right"),
        ("batch in -o out --reviewed", "--reviewed"),
        ("evaluate in -o out --neighbours 3", "--neighbours"),
        ("segment ct -o x.nrrd --atlas a --method nlm --trees 12", "--trees"),
        ("train a -o m --method forest --vote multi-point", "--vote"),
        ("train a -o m --method nlm --radius-mm 9", "--radius-mm"),
        ("cross-validate a -o out --method nlm --compare trees=3", "--trees"),
        ("cross-validate a -o out --method nlm --compare vote=multi-point", "--compare"),
        ("cross-validate a -o out --compare votes=3", "votes=3"),
        ("cross-validate a -o out --method nlm --compare location=perhaps", "perhaps"),
        ("segment ct -o x.seg.nrrd --dicom-seg", "--dicom-seg"),
        ("batch in -o out --dicom-seg", "--dicom-seg"),
        ("segment ct -o x.dcm --side left --right-name R", "--right-name"),
        ("export l.nrrd --scan ct -o x.nii.gz --left-name Parotid_L", "--left-name"),
        ("batch in -o out --format mha --left-name L", "--left-name"),
        ("segment ct -o x.nrrd --model m --atlas a", "--model"),
        ("evaluate in -o out --contours c --cut 0.4", "--cut"),
        ("evaluate in -o out --tolerance loss:dice=0.1", "loss:dice"),
        ("evaluate in -o out --tolerance dice=80", "0 to 1"),
        ("evaluate in -o out --tolerance dice=0,8", "decimal point"),
        ("evaluate in -o out --tolerance hd95=3", "hausdorff95_mm"),
        ("evaluate in -o out --surface-mm nan", "surface tolerance"),
        ("check-atlas a --json --events", "--json"),
    ],
)
def test_an_option_without_effect_is_wrong_usage(command, tmp_path, monkeypatch, line, flag):
    monkeypatch.chdir(tmp_path)
    code, out, error = command(*line.split())
    assert (code, flag in out + error) == (2, True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("scan", ["case0", "case0/img.nrrd"])
def test_a_series_cannot_be_chosen_in_an_image_file(command, small_atlas, tmp_path, scan):
    code, _, error = command("segment", small_atlas / scan, "-o", tmp_path / "x.nrrd", "--series", 2)
    assert (code, "--series" in error) == (2, True)


def test_the_first_screen_of_help_is_free_of_training(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    with pytest.raises(SystemExit):
        command("segment", "--help")
    first, heading, rest = capsys.readouterr().out.partition("training on your own cases")
    assert heading and "--model" in first and len(first.splitlines()) >= 24
    assert [flag for flag in ("--atlas", "--reviewed", "--method") if flag in first or flag not in rest] == []


def test_an_atlas_is_listed_once_and_its_model_loaded_once(command, small_atlas, tmp_path, monkeypatch):
    words = "segment", small_atlas / "case0", "--atlas", small_atlas, "--method", "nlm", "--preview"
    assert command(*words, tmp_path / "a.png", "-o", tmp_path / "a.nrrd")[0] == 0
    calls = []
    for module, name in ((cases, "list_atlas"), (training, "load_model")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, real=real, **k: calls.append(real.__name__) or real(*a, **k))
    monkeypatch.setattr(training, "fit_model", None)
    assert command(*words, tmp_path / "b.png", "-o", tmp_path / "b.nrrd", "--cut", 0.7)[0] == 0
    assert calls == ["list_atlas", "load_model"]
    assert (tmp_path / "a.png").read_bytes() != (tmp_path / "b.png").read_bytes()
