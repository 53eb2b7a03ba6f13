"""Ultralytics and YOLO-NAS, beyond their fault tables: caches, versions, scale, and what the packages ship."""

import json

import pytest
from classadapt.api import check
from harness import adapt, checked, faults, python_of, site_packages
from projects import rows, snapshot, yolo

DATA = "path: data\ntrain: images/train\nval: images/val\nnames: [ant, bee, cow]\n"
NAS = "Dir: data\nimages: {train: images/train, val: images/val}\nlabels: {train: labels/train, val: labels/val}\n"


def installed(package, version):
    return {f"env/lib/python3.11/site-packages/{package}-{version}.dist-info/METADATA": ""}


def text_of(result):
    return "\n".join(line for finding in result["findings"] for line in (finding["message"], *finding["details"]))


def test_a_repair_removes_stale_caches_and_undo_restores_them(project):
    caches = {"data/labels/train.cache": b"old", "data/labels/val.cache": b"old", "other.cache": b"mine"}
    folder = project(yolo([(1, 2), (3,)], [(1,)]), caches, {"data.yaml": DATA})
    before = snapshot(folder)
    assert adapt("fix", "--unsafe", "data.yaml").returncode == 0
    assert [name for name in snapshot(folder) if name.endswith(".cache")] == ["other.cache"]
    assert adapt("undo").returncode == 0
    assert snapshot(folder) == before


def test_download_is_never_run(project):
    folder = project({"data.yaml": DATA + "download: |\n  open('ran', 'w')\n"})
    assert adapt("check", "data.yaml").returncode == 2
    assert not (folder / "ran").exists()


def test_many_files_with_one_fault_are_one_finding(project):
    project(yolo([rows(0) + "1,0.5,0.5,0.4,0.4\n"] * 300 + [(1, 2)]), {"data.yaml": DATA})
    result = checked("data.yaml")
    assert faults(result) == ["malformed-row"]
    assert "300 such rows" in text_of(result)
    assert "297 more files" in text_of(result)


@pytest.mark.parametrize(
    ("package", "version", "effect"),
    [
        ("ultralytics", "8.2.103", "index 3 is out of bounds"),
        ("ultralytics", "8.4.190", "drops 1 whole image, with 2 other boxes"),
        ("super_gradients", "3.1.3", "index 3 is out of bounds"),
        ("super_gradients", "3.7.1", "drops 1 box"),
    ],
)
def test_the_finding_describes_the_installed_version(project, package, version, effect):
    config = NAS + "names: [ant, bee, cow]\n" if package == "super_gradients" else DATA.replace("path: data\n", "")
    config = config if package == "super_gradients" else config.replace("images/", "data/images/")
    project(yolo([(0, 1, 3), (2,)]), {"data.yaml": config}, installed(package, version))
    assert effect in text_of(checked("--python", "env", "data.yaml"))


def test_a_relative_path_falls_back_to_the_datasets_folder(project, monkeypatch):
    settings = {"settings/Ultralytics/settings.json": json.dumps({"datasets_dir": "store"})}
    folder = project(yolo([(0, 1, 2)], root="store/data"), settings, {"data.yaml": DATA})
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(folder / "settings"))
    assert checked("data.yaml")["complete"]


def test_yolov5_ignores_nc_and_stops_on_a_large_id(project):
    project(yolo([(0, 1, 7)]), {"data.yaml": DATA + "nc: 80\n"})
    result = checked("data.yaml", "--", "--data", "data.yaml", "--weights", "yolov5s.pt")
    assert faults(result) == ["stray-label"]
    assert "Label class 7 exceeds nc=3" in text_of(result)
    assert faults(checked("data.yaml", "--", "--single-cls")) == []


def test_a_script_that_writes_its_data_file_is_repaired_in_the_script(project):
    script = (
        "import yaml\nfrom ultralytics import YOLO\n"
        "data = {'path': 'data', 'train': 'images/train', 'val': 'images/val', 'nc': 2, 'names': ['a', 'b', 'c']}\n"
        "with open('made.yaml', 'w') as file:\n    yaml.dump(data, file)\nYOLO('yolo11n.pt').train(data='made.yaml')\n"
    )
    folder = project(yolo([(0, 1, 2)]), {"train.py": script})
    assert adapt("fix", "train.py").returncode == 0
    assert (folder / "train.py").read_text() == script.replace("'nc': 2", "'nc': 3")


def quiet_counts(paths, environment, framework):
    results = check(paths, framework=framework, python=python_of(environment), config_only=True).results
    assert [(result.target, result.failure) for result in results if result.failure] == []
    assert [(r.target, f.message) for r in results for f in r.findings if f.severity != "note"] == []
    return {path.stem: result.num_classes for path, result in zip(paths, results, strict=True)}


@pytest.mark.frameworks
def test_no_shipped_dataset_file_raises_an_alarm():
    paths = sorted((site_packages("ultralytics") / "ultralytics/cfg/datasets").glob("*.yaml"))
    counts = quiet_counts(paths, "ultralytics", None)
    assert len(counts) == 51
    assert (counts["coco"], counts["VOC"], counts["coco8-pose"], counts["ImageNet"]) == (80, 20, 1, 1000)


@pytest.mark.frameworks
def test_no_shipped_detection_recipe_raises_an_alarm():
    recipes = site_packages("yolo-nas") / "super_gradients/recipes"
    patterns = ("coco2017_yolo*", "coco2017_ppyoloe*", "coco2017_ssd*", "roboflow*")
    paths = sorted(path for pattern in patterns for path in recipes.glob(f"{pattern}.yaml"))
    counts = quiet_counts(paths, "yolo-nas", "yolo-nas")
    assert {counts[name] for name in ("coco2017_yolo_nas_s", "coco2017_ppyoloe_x", "coco2017_yolox")} == {80}
