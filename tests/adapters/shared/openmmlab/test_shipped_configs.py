"""The configs and dataset classes that the real packages ship."""

import json
from collections import defaultdict
from pathlib import Path

import pytest
from classadapt.adapters.shared.openmmlab import packages
from classadapt.adapters.shared.openmmlab.target import read_target
from classadapt.api import check
from classadapt.core.adapter import Request
from classadapt.core.interpreter.machine.objects import Function
from classadapt.core.values import Symbol, plain
from classadapt.core.workspace.environment import Environment
from classadapt.core.workspace.files import Files
from harness import ORACLES, TESTS, python_of, run_real, site_packages

pytestmark = pytest.mark.frameworks


def shipped(environment):
    site = site_packages(environment)
    return sorted(str(path) for name in ("mmseg", "mmdet") for path in (site / name / ".mim/configs").rglob("*.py"))


def ours(path, environment, files):
    config = read_target(Request(path, (), environment, files))
    kept = {key: e.value for key, e in config.tree.entries.items() if not isinstance(e.value, Function | Symbol)}
    return {key: plain(value) for key, value in kept.items()}


def test_every_shipped_config_reads_as_in_mmengine(tmp_path):
    paths = shipped("openmmlab")
    (tmp_path / "list.txt").write_text("\n".join(paths))
    lines = run_real("openmmlab", ORACLES / "dump_configs.py", "list.txt").splitlines()
    loaded = {path: text for path, line in zip(paths, lines, strict=True) if (text := json.loads(line))}
    assert (len(paths), len(loaded)) == (1638, 1629)
    environment, files = Environment(str(python_of("openmmlab"))), Files()
    # Comparing reprs also compares the order of keys, and tells 1 from 1.0 and a list from a tuple.
    assert [path for path, text in loaded.items() if repr(ours(path, environment, files)) != text] == []


def outcomes(environment):
    found = defaultdict(set)
    for result in check(shipped(environment), python=python_of(environment), config_only=True).results:
        name = Path(result.target).stem
        assert result.framework in (None, "mmseg" if "/mmseg/" in result.target else "mmdet"), name
        if result.failure:
            found["mmpretrain" if "mmpretrain" in result.failure else "failure"].add(name)
        for finding in result.findings:
            if finding.severity != "note":
                found[f"{finding.severity} {finding.rule}"].add(name)
            elif "was read in its place" in finding.message:
                found["other base"].add(name)
    return found


def test_only_real_faults_are_reported_in_the_shipped_configs():
    found = outcomes("openmmlab")
    voc = {f"san-vit-{size}_voc12aug-640x640" for size in ("b16", "l14")}
    assert found.pop("error names-not-applied") == voc
    assert found.pop("error class-weight-length") == voc | {name.replace("voc12aug", "pascal_context") for name in voc}
    weighted = found.pop("warning class-weight-meets-ignore")
    assert sorted(name.partition("_")[0] for name in weighted) == ["cgnet", "cgnet", "pidnet-l", "pidnet-m", "pidnet-s"]
    # Four have a broken _base_ path, of which one still ends like that of a shipped config.
    assert len(found.pop("failure")) == 3
    assert found.pop("other base") == {"bytetrack_yolox_x_8xb4-amp-80e_crowdhuman-mot17halftrain_test-mot17test"}
    assert len(found.pop("mmpretrain")) == 5
    assert not found


@pytest.mark.parametrize("environment", ["openmmlab", "openmmlab-old"])
@pytest.mark.parametrize("toolkit", packages.TOOLKITS)
def test_the_table_matches_the_package(toolkit, environment):
    made = run_real(environment, TESTS.parent / "scripts/openmmlab_table.py", toolkit)
    stored = Path(packages.__file__).parent / "tables" / f"{toolkit}{environment.removeprefix('openmmlab')}.json"
    assert json.loads(stored.read_text()) == json.loads(made)


@pytest.mark.parametrize("environment", ["openmmlab", "openmmlab-old"])
def test_the_installed_source_and_the_table_give_the_same_answers(environment, tmp_path):
    """A copy of the configs lies outside any package, so without --python only the table is left."""
    site = site_packages(environment)
    for name in packages.TOOLKITS:
        for path in (site / name / ".mim/configs").rglob("*.py"):
            copy = tmp_path / f"{name}-zoo" / path.relative_to(site / name / ".mim/configs")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(path.read_bytes())
    paths = sorted(tmp_path.rglob("*.py"))[::5]

    def answers(**options):
        results = check(paths, config_only=True, **options).results
        return [(r.num_classes, [f.message for f in r.findings if f.severity != "note"]) for r in results]

    assert answers(python=python_of(environment)) == answers()


def test_only_a_real_fault_is_reported_in_the_old_shipped_configs():
    # It inherits Faster R-CNN, and resizes the head of RetinaNet.
    assert outcomes("openmmlab-old") == {"error head-not-in-model": {"retinanet_r50_fpn_syncbn_1350k_obj365v1"}}
