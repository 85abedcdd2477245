import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
import torch
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import encapsulate
from safetensors.torch import load_file, save_file
from scipy.spatial.transform import Rotation
from sklearn.linear_model import LinearRegression
from torch.nn import functional

from spatial_dtr.core.errors import InputError
from spatial_dtr.core.storage import read_json, write_json
from spatial_dtr.ddrowl.imaging import features, files, pixels, weights
from spatial_dtr.ddrowl.imaging.features import ScanOptions, scan_features, with_size
from spatial_dtr.ddrowl.imaging.pixels import prepare, read_pixels
from spatial_dtr.ddrowl.imaging.reduction import Reduction
from spatial_dtr.ddrowl.imaging.scans import find_scan
from spatial_dtr.ddrowl.migrations import from_format_1
from spatial_dtr.examples.scans import demo_scans

PATTERN = np.arange(48, dtype=np.uint16).reshape(6, 8)
OPTIONS = ScanOptions(size=32)


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SPATIAL_DTR_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "scans"


@pytest.fixture(scope="module")
def weights_file():
    try:
        return weights.find_weights(OPTIONS.weights)
    except InputError:
        pytest.skip("the model hub cannot be reached")


@pytest.fixture(scope="module")
def network(weights_file):
    return weights.load_network(weights_file).cpu()


@pytest.fixture
def decoded(weights_file, monkeypatch):
    """The names of the scans whose pixels have been decoded."""
    names = []

    def spy(scan, size):
        names.append(scan.path.name)
        return prepare(scan, size)

    monkeypatch.setattr(features, "prepare", spy)
    return names


def item(**tags):
    data = Dataset()
    data.update(tags)
    return data


def image(level=0, array=None, **tags):
    """An axial slice at height `level`, whose first pixel is `level` too."""
    data = item(
        SOPClassUID=uid.MRImageStorage,
        SeriesDescription="T1",
        SeriesInstanceUID="1.1",
        ImagePositionPatient=[0, 0, level],
        ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
    )
    data.set_pixel_data(PATTERN + level if array is None else array, "MONOCHROME2", 16)
    data.update(tags)
    return data


def write(folder, images, prefix=""):
    folder.mkdir(parents=True, exist_ok=True)
    for number, data in zip(np.random.default_rng(0).permutation(len(images)), images, strict=True):
        data.save_as(folder / f"{prefix}{number}", enforce_file_format=True)
    return folder


def stack(count, **tags):
    return [image(level, **tags) for level in range(count)]


def zipped(folder):
    return Path(shutil.make_archive(str(folder), "zip", folder))


def levels(path, **options):
    return read_pixels(find_scan(path, **{"every": 1} | options))[:, 0, 0].tolist()


def test_oblique_slices_are_ordered_along_their_normal(tmp_path):
    across, down, normal = Rotation.from_euler("xy", [25, -20], degrees=True).as_matrix().T
    drift = np.random.default_rng(1).normal(0, 30, (9, 2))  # scrambles every single coordinate
    images = [
        image(
            level,
            InstanceNumber=9 - level,
            ImageOrientationPatient=np.round([*across, *down], 6).tolist(),
            ImagePositionPatient=(level * normal + drift[level] @ [across, down]).round(4).tolist(),
        )
        for level in range(9)
    ]
    assert levels(write(tmp_path / "scan", images)) == list(range(9))


@pytest.mark.parametrize(
    ("count", "expected"), [(170, list(range(12, 160, 5))), (12, [0, 5, 10]), (3, [1]), (1, [0])]
)
def test_every_fifth_of_the_middle_150(tmp_path, count, expected):
    assert levels(write(tmp_path / "scan", stack(count)), every=5) == expected


@pytest.mark.parametrize("pack", [Path, zipped])
def test_a_messy_export_is_read_and_what_is_left_out_is_counted(tmp_path, pack):
    extras = [
        image(20, SeriesDescription=""),
        image(21, ImagePositionPatient=None),
        image(22, SeriesDescription="3-plane Loc", SeriesInstanceUID="1.2"),
        image(23, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"], SeriesInstanceUID="1.3"),
        image(24, ImageOrientationPatient=[0, 1, 0, 0, 0, -1]),
        image(25, ImagePositionPatient=[0, 0, 2], InstanceNumber=2),
    ]
    folder = write(tmp_path / "scan", extras)
    write(folder / "a" / "b", stack(4))
    write(folder / "__MACOSX", [image(26)])
    for name in ("DICOMDIR", "._1.dcm", "README.txt"):
        (folder / name).write_text("not an image")
    report = image(SOPClassUID=uid.BasicTextSRStorage)
    del report[0x00280000:]
    write(folder, [report], "report")
    assert levels(pack(folder)) == [0, 1, 2, 3]
    assert find_scan(pack(folder)).left_out == {
        "files that are not DICOM images": 2,
        "slices without a series description": 1,
        "slices without a position or an orientation": 1,
        "slices of localisers and other series": 2,
        "slices of another size or direction than the rest": 1,
        "slices that repeat a position": 1,
    }


def test_a_series_is_chosen_by_its_description_and_never_guessed(tmp_path):
    names = ["T1", "T1 contrast", "Ax FLAIR", "DWI", "DWI"]
    images = [
        image(i, SeriesDescription=name, SeriesInstanceUID=f"1.{i}") for i, name in enumerate(names)
    ]
    folder = write(tmp_path / "scan", images)
    assert [levels(folder, series=text) for text in ("t1", "contrast", "flair")] == [[0], [1], [2]]
    for text, message in [
        (None, "5 series.*Ax FLAIR.*T1 contrast.*Set `series`"),
        ("T2", "no series with 'T2'.*Ax FLAIR"),
        ("DWI", "2 series.*Keep only one"),
    ]:
        with pytest.raises(InputError, match=message):
            find_scan(folder, text)


def test_a_series_needs_no_description(tmp_path):
    folder = write(tmp_path / "scan", stack(3, SeriesDescription=""))
    assert levels(folder) == [0, 1, 2]
    write(folder, [image(9, SeriesDescription="Scout", SeriesInstanceUID="1.2")], "scout")
    assert levels(folder) == [0, 1, 2]
    other = image(7, SeriesDescription="", ProtocolName="FLAIR", SeriesInstanceUID="1.3")
    write(folder, [other], "other")
    assert levels(folder, series="flair") == [7]
    with pytest.raises(InputError, match=r"2 series.*FLAIR.*no description"):
        find_scan(folder)


@pytest.mark.parametrize(
    "tags",
    [
        {"ImageType": ["ORIGINAL", "PRIMARY", "P", "ND"]},
        {"ImageType": ["ORIGINAL", "PRIMARY", "PHASE MAP", "P", "FFE"]},
        {"ImageType": ["ORIGINAL", "PRIMARY", "R"], "SeriesInstanceUID": "1.2"},
        {"ComplexImageComponent": "IMAGINARY"},
        {"Manufacturer": "GE MEDICAL SYSTEMS"},
    ],
    ids=str,
)
def test_magnitude_is_read_whatever_comes_first(tmp_path, tags):
    others = [image(level, PATTERN + 100, InstanceNumber=1, **tags) for level in range(3)]
    for data in others if "Manufacturer" in tags else ():
        data.private_block(0x0043, "GEMS_PARM_01", create=True).add_new(0x2F, "SS", 1)
    folder = write(tmp_path / "scan", others + stack(3, InstanceNumber=9))
    assert levels(folder) == levels(folder, series="T1") == [0, 1, 2]
    assert find_scan(folder).left_out == {"phase, real or imaginary images": 3}
    if "SeriesInstanceUID" not in tags:
        assert levels(folder, as_stored=True) == [100, 100, 100]


@pytest.mark.parametrize(
    ("padding", "tags"),
    [
        ([-32768], {"PixelPaddingValue": ("SS", -32768)}),
        ([-2000], {"PixelPaddingValue": ("US", 63536)}),
        ([3000, 3001], {"PixelPaddingValue": ("SS", 3001), "PixelPaddingRangeLimit": ("SS", 3000)}),
    ],
)
def test_padding_is_as_dark_as_air(tmp_path, padding, tags):
    plain = np.repeat([0, 0, 500, 1000], 16).reshape(8, 8).astype(np.int16)
    padded = plain.copy()
    padded[: len(padding)] = np.array(padding)[:, None]
    data = image(0, padded, RescaleSlope=2, RescaleIntercept=-1024)
    for keyword, (kind, value) in tags.items():
        data.add_new(keyword, kind, value)
    folder = write(tmp_path / "padded", [data])
    seen = prepare(find_scan(folder), 8)
    np.testing.assert_allclose(seen[0], plain / 1000, atol=1e-6)
    assert not torch.allclose(seen, prepare(find_scan(folder, as_stored=True), 8), atol=0.1)


def test_a_rule_of_format_1_reads_scans_as_it_did():
    file = Path(__file__).parents[2] / "fixtures" / "format-1" / "rule-learned-mlp.json"
    saved = json.loads(file.read_bytes())
    saved["layout"]["scans"] = {"series": None, "size": 64}
    assert ScanOptions(**from_format_1(saved)["layout"]["scans"]).as_stored


def test_the_same_picture_stored_in_other_ways_gives_the_same_image(tmp_path):
    def seen(name, data):
        return prepare(find_scan(write(tmp_path / name, [data]) / "0"), 32)

    plain = seen("plain", image(PixelSpacing=[2, 1]))
    assert plain[0].sum(dim=0).count_nonzero() == 21  # 8 mm wide and 12 mm tall
    compressed = image()
    compressed.compress(uid.RLELossless)
    variants = {
        "rle": compressed,
        "inverted": image(array=100 - PATTERN, PhotometricInterpretation="MONOCHROME1"),
        "rescaled": image(array=100 - 2 * PATTERN, RescaleSlope=-0.5, RescaleIntercept=7),
        "mirrored": image(array=PATTERN[:, ::-1], ImageOrientationPatient=[-1, 0, 0, 0, 1, 0]),
        "turned": image(array=PATTERN.T, ImageOrientationPatient=[0, 1, 0, 1, 0, 0]),
    }
    for name, data in variants.items():
        data.PixelSpacing = [1, 2] if name == "turned" else [2, 1]
        torch.testing.assert_close(seen(name, data), plain)


def test_a_file_without_a_preamble(tmp_path):
    data = image(3)
    del data.file_meta
    data.save_as(tmp_path / "old", implicit_vr=True)
    assert levels(tmp_path / "old") == [3]


def test_multi_frame_files(tmp_path):
    volume = np.stack([PATTERN + level for level in (2, 0, 1)])
    axes = item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])
    enhanced = image(
        array=volume,
        ImagePositionPatient=None,
        ImageOrientationPatient=None,
        SharedFunctionalGroupsSequence=[item(PlaneOrientationSequence=[axes])],
        PerFrameFunctionalGroupsSequence=[
            item(
                PlanePositionSequence=[item(ImagePositionPatient=[0, 0, level])],
                PixelValueTransformationSequence=[item(RescaleSlope=2, RescaleIntercept=level)],
            )
            for level in (2, 0, 1)
        ],
    )
    assert levels(write(tmp_path / "enhanced", [enhanced])) == [0, 3, 6]
    older = image(array=volume, SpacingBetweenSlices=-1)
    assert levels(write(tmp_path / "older", [older])) == [1, 0, 2]


def test_only_the_chosen_slices_are_decoded(tmp_path):
    images = stack(3)
    for data in images:
        data.compress(uid.RLELossless)
    images[0].PixelData = encapsulate([b"broken"])
    folder = write(tmp_path / "scan", images)
    assert levels(folder, every=5) == [1]
    with pytest.raises(InputError, match="damaged"):
        levels(folder)


def test_a_file_cut_anywhere_is_refused(tmp_path):
    folder = write(tmp_path / "scan", stack(2))
    whole = (folder / "0").read_bytes()
    for length in range(132, len(whole) - 4, 3):
        (folder / "0").write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"file '0', is damaged or cut short.*export it again"):
            find_scan(folder)


def test_unreadable_scans_are_refused_by_name(tmp_path):
    whole = zipped(write(tmp_path / "scan", stack(3))).read_bytes()
    (tmp_path / "cut.zip").write_bytes(whole[:300])
    (tmp_path / "flipped.zip").write_bytes(whole[:60] + bytes(40) + whole[100:])
    (tmp_path / "empty.dcm").touch()
    (tmp_path / "brain.nii").write_text("another format")
    video = image(PixelData=encapsulate([b"data"]))
    video.file_meta.TransferSyntaxUID = uid.MPEG2MPML
    write(tmp_path / "video", [video])
    write(tmp_path / "phase", stack(2, ImageType=["ORIGINAL", "PRIMARY", "P"]))
    write(tmp_path / "scout", stack(2, SeriesDescription="AAHead_Scout"))
    for name, cause in {
        "absent": "does not exist",
        "cut.zip": "is damaged",
        "flipped.zip": "is damaged",
        "empty.dcm": "is damaged",
        "brain.nii": "holds no DICOM",
        "video": "MPEG2.*uncompressed.*pylibjpeg",
        "phase": "only phase images",
        "scout": "only localisers",
    }.items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            with_size(ScanOptions(), [tmp_path / name])


@pytest.mark.parametrize("pack", [Path, zipped])
@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_FILE_BYTES", "MAX_SCAN_BYTES", "MAX_SIDE"])
def test_size_limits(tmp_path, monkeypatch, limit, pack):
    path = pack(write(tmp_path / "scan", stack(3)))
    monkeypatch.setattr(pixels if limit == "MAX_SIDE" else files, limit, 2)
    with pytest.raises(InputError, match=r"more than .* the limit"):
        levels(path)


def test_the_real_scan(shared_data):
    scan = find_scan(shared_data / "patients" / "t1_middle160.zip")
    assert (scan.available, scan.left_out, scan.plane) == (160, {}, "axial")
    assert [one.instance for one in scan.slices] == list(range(120, 270, 5))
    assert read_pixels(scan).shape == (30, 384, 274)
    assert with_size(ScanOptions(), [scan.path]).size == 224


def test_the_network_has_the_published_number_of_parameters(network):
    # Folding leaves a bias where normalisation had a gain and a bias.
    gains = sum(m.out_channels for m in network.modules() if isinstance(m, torch.nn.Conv2d))
    assert sum(p.numel() for p in network.parameters()) + gains == 21_797_672


def test_the_network_equals_an_unfolded_forward_pass(network, weights_file):
    w = load_file(weights_file)

    def layer(x, conv, norm, stride):
        kernel = w[f"{conv}.weight"]
        x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(x, *(w[f"{norm}.{part}"] for part in parts))

    grey = torch.rand(2, 1, 64, 64, generator=torch.Generator().manual_seed(0))
    x = torch.cat([(grey - 0.485) / 0.229, (grey - 0.456) / 0.224, (grey - 0.406) / 0.225], dim=1)
    x = functional.max_pool2d(layer(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for b in sorted({name[:8] for name in w if name.startswith("layer")}):
        down = f"{b}.downsample.0.weight" in w
        y = layer(x, f"{b}.conv1", f"{b}.bn1", 2 if down else 1).relu()
        skip = layer(x, f"{b}.downsample.0", f"{b}.downsample.1", 2) if down else x
        x = (layer(y, f"{b}.conv2", f"{b}.bn2", 1) + skip).relu()
    expected = x.mean(dim=(2, 3)) @ w["fc.weight"].T + w["fc.bias"]
    torch.testing.assert_close(network(grey), expected, atol=1e-3, rtol=0)


def test_convolutions_are_exact_on_a_gpu_and_the_users_settings_are_kept(network):
    def settings():
        cudnn = torch.backends.cudnn
        return cudnn.enabled, cudnn.deterministic, cudnn.benchmark, cudnn.allow_tf32

    before, during = settings(), []
    with network.layer4.register_forward_hook(lambda *_: during.append(settings())):
        network(torch.zeros(1, 1, 32, 32))
    assert during == [(True, True, False, False)]
    assert settings() == before


def test_unusable_weights_are_refused(tmp_path, monkeypatch):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr(weights, "hf_hub_download", offline)
    (tmp_path / "text.safetensors").write_text("not weights")
    save_file({"fc.weight": torch.zeros(2)}, tmp_path / "other.safetensors")
    scan = write(tmp_path / "scan", stack(1))
    for name, cause in {
        tmp_path / "model.pth": "pickle",
        tmp_path / "absent.safetensors": "do not exist",
        tmp_path / "text.safetensors": "not a safetensors file",
        tmp_path / "other.safetensors": "not a ResNet34",
        "some/model": "could not be downloaded",
    }.items():
        with pytest.raises(InputError, match=cause):
            scan_features([scan], replace(OPTIONS, weights=str(name)), [])


@pytest.mark.parametrize("option", [{"middle": 0}, {"every": 2.5}, {"size": 8}])
def test_unusable_options_are_refused(option):
    with pytest.raises(InputError, match=f"{next(iter(option))} must be a whole number"):
        ScanOptions(**option)


def test_the_size_fits_the_largest_scan_and_then_stays(tmp_path):
    small = write(tmp_path / "small", stack(1))
    large = write(tmp_path / "large", [image(array=np.tile(PATTERN, (2, 13)))])
    assert with_size(ScanOptions(), [small]).size == 64
    settled = with_size(ScanOptions(), [small, large])
    assert settled.size == 128
    assert with_size(ScanOptions(**json.loads(json.dumps(asdict(settled)))), [small]) == settled


def test_features_are_the_means_of_three_slabs(tmp_path, network):
    six, one = write(tmp_path / "Jane", stack(6)), write(tmp_path / "John", stack(1))
    (six / "README").write_text("stray")
    notes, again = [], []
    found = scan_features([six, one, six], replace(OPTIONS, every=1), notes)
    slices, only = (network(prepare(find_scan(p, every=1), 32)[:, None]) for p in (six, one))
    slabs = slices.reshape(3, 2, 1000).mean(dim=1).flatten()
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, torch.stack([slabs, only[0].repeat(3), slabs]), atol=0.02)
    assert notes[0] == "Left out files that are not DICOM images: 1 in 1 of 2 scans."
    assert "Jane" not in str(notes)
    scan_features([six, one], replace(OPTIONS, every=1), again)
    assert again == notes


def test_scans_of_different_kinds_are_noted(tmp_path, weights_file):
    side = image(SeriesDescription="T2", ImageOrientationPatient=[0, 1, 0, 0, 0, -1])
    notes = []
    scan_features([write(tmp_path / "a", stack(1)), write(tmp_path / "b", [side])], OPTIONS, notes)
    assert "1 axial, 1 sagittal" in notes[-2]
    assert "2 different series descriptions" in notes[-1]


def test_the_cache_is_used_until_something_changes(tmp_path, decoded, cache_folder, weights_file):
    def computed(options=OPTIONS):
        decoded.clear()
        return scan_features(paths, options, []), decoded.copy()

    paths = [write(tmp_path / name, stack(1)) for name in "ab"]
    first, _ = computed()
    second, names = computed()
    assert names == []
    np.testing.assert_array_equal(first, second)
    assert cache_folder.stat().st_mode & 0o077 == 0

    entry = next(cache_folder.iterdir())
    entry.write_bytes(entry.read_bytes()[:-4] + b"oops")
    repaired, names = computed()
    assert len(names) == 1
    np.testing.assert_allclose(repaired, first, atol=0.02)

    write(paths[1], [image(array=PATTERN[::-1])])
    assert computed()[1] == ["b"]
    assert computed(replace(OPTIONS, size=40))[1] == ["a", "b"]

    tensors = load_file(weights_file)
    save_file(tensors | {"fc.bias": tensors["fc.bias"] + 1}, tmp_path / "own.safetensors")
    shifted, _ = computed(replace(OPTIONS, weights=str(tmp_path / "own.safetensors")))
    np.testing.assert_allclose(shifted[0], first[0] + 1, atol=0.02)


def test_a_cache_that_cannot_be_written_costs_only_a_note(tmp_path, weights_file):
    (tmp_path / "cache").touch()
    notes = []
    assert scan_features([write(tmp_path / "a", stack(1))], OPTIONS, notes).shape == (1, 3000)
    assert "SPATIAL_DTR_CACHE" in notes[-1]


def test_every_scan_is_checked_before_any_is_decoded(tmp_path, decoded):
    (tmp_path / "last").mkdir()
    with pytest.raises(InputError, match="last holds no DICOM"):
        scan_features([write(tmp_path / "a", stack(1)), tmp_path / "last"], OPTIONS, [])
    assert decoded == []


def test_the_reduction_is_whitened_pca_and_survives_saving(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(80, 50)) * 0.8 ** np.arange(50) + 5
    reduction = Reduction.learn(values, components=4)
    exact = np.linalg.svd(values - values.mean(axis=0))[0][:, :4] * np.sqrt(80)
    np.testing.assert_allclose(abs(reduction.apply(values)), abs(exact), atol=1e-6)
    write_json(tmp_path / "saved.json", Reduction.learn(values, components=4).to_data())
    restored = Reduction.from_data(read_json(tmp_path / "saved.json"))
    np.testing.assert_array_equal(restored.axes, reduction.axes)
    np.testing.assert_allclose(restored.apply(values), reduction.apply(values))
    with pytest.raises(InputError, match="50 features"):
        reduction.apply(values[:, :9])


def test_components_that_few_people_do_not_span_are_zero():
    values = np.random.default_rng(0).normal(size=(9, 30))
    scores = Reduction.learn(values[:4]).apply(values)
    assert scores.any(axis=0).tolist() == [True] * 3 + [False] * 9


def test_the_demo_scans_tell_who_benefits(tmp_path, weights_file):
    table = demo_scans(tmp_path / "demo", people=90)
    assert list(table) == ["id", "age", "sex", "scan", "treatment", "outcome"]
    assert table["treatment"].value_counts().to_dict() == {"drug": 45, "control": 45}
    with ZipFile(table["scan"][0]) as archive:
        assert "SYNTHETIC" in dcmread(archive.open("01.dcm")).ImageType
    paths, effect = [Path(path) for path in table["scan"]], np.array(table.attrs["effect"])
    found = scan_features(paths, with_size(ScanOptions(), paths[:55]), [])
    scores = Reduction.learn(found[:55]).apply(found)
    assert LinearRegression().fit(scores[:55], effect[:55]).score(scores[55:], effect[55:]) > 0.7
