#!/usr/bin/env bash
# Installs the real frameworks that the tests use, for the CPU: one cached environment each, of 1 to 2 GB.
# Usage: make_envs.sh [NAME...]     (default: all). Needs micromamba.
set -euo pipefail
envs=${ADAPT_ENVS:-${XDG_CACHE_HOME:-$HOME/.cache}/classadapt-envs}
(($#)) || set -- openmmlab openmmlab-old detectron2 ultralytics ultralytics-old ultralytics-onnx yolo-nas torch \
  torch-libraries torch-libraries-old transformers transformers-old torch-old python2 browser

conda_install() { micromamba create -q -y -p "$env" -c conda-forge pip "torchvision=*=cpu*" "$@"; }
pip_install() { "$env/bin/python" -m pip install -q "$@"; }
# A small environment that takes torch from another one.
on_top_of() { "$0" "$1" >/dev/null && "$envs/$1/bin/python" -m venv --clear --system-site-packages "$env"; }

for name; do
  env=$envs/$name
  [[ $name == browser ]] && rm -f "$env/.complete"  # it lives outside the cache
  [[ -e $env/.complete ]] && continue
  case $name in
    openmmlab)
      conda_install python=3.10 "mmcv=2.1.0=cpu*" "pytorch=2.1.*=cpu*" "numpy<2"
      pip_install mmsegmentation==1.2.2 mmdet==3.3.0 ftfy regex "numpy<2" "setuptools<80" \
        opencv-python-headless==4.10.0.84 ;;
    openmmlab-old)
      conda_install python=3.10 "mmcv-full=1.7.0=cpu*" "numpy<1.24"
      pip_install mmsegmentation==0.30.0 mmdet==2.28.2 "numpy<1.24" "setuptools<80" ;;
    detectron2)
      conda_install python=3.12 "detectron2=0.6=cpu*" "pytorch=*=cpu*" "setuptools<82" ;;
    ultralytics)
      conda_install python=3.11 "pytorch=*=cpu*"
      pip_install ultralytics==8.4.190 ;;
    ultralytics-old)
      on_top_of ultralytics
      pip_install ultralytics==8.3.40 ;;
    ultralytics-onnx)
      on_top_of ultralytics
      pip_install onnx onnxscript ;;
    yolo-nas)
      conda_install python=3.10 "pytorch=2.1.*=cpu*" numpy=1.23
      pip_install super-gradients==3.7.1 numpy==1.23.0 "opencv-python<4.11" "opencv-python-headless<4.11" \
        "setuptools<70" requests ;;
    torch)
      conda_install python=3.11 "pytorch=*=cpu*"
      pip_install pycocotools pyyaml pandas safetensors
      pip_install --no-deps timm ;;
    torch-libraries)  # the libraries that training scripts are read with models of
      on_top_of torch
      pip_install "pandas>=3,<4" opencv-python-headless "albumentations>=2,<3" lightning torchmetrics scikit-learn \
        segmentation-models-pytorch "transformers>=5,<6" accelerate ;;
    torch-libraries-old)
      on_top_of torch
      pip_install "pandas>=2,<3" scikit-learn ;;
    transformers)
      on_top_of torch
      pip_install "transformers>=5,<6" "datasets>=5,<6" accelerate scipy ;;
    transformers-old)
      on_top_of torch
      pip_install "transformers>=4.57,<5" "datasets>=3,<4" "pandas<3" accelerate scipy ;;
    torch-old)  # R-C3D's stack: a CUDA wheel, which also runs on the CPU
      micromamba create -q -y -p "$env" -c conda-forge python=3.7 pip
      pip_install torch==1.1.0 torchvision==0.3.0 "pillow<7" ;;
    python2)  # R-C3D's oldest pickles
      micromamba create -q -y -p "$env" -c conda-forge python=2.7 numpy ;;
    datumaro)  # only for benchmarks/remap.py
      micromamba create -q -y -p "$env" -c conda-forge python=3.11 pip
      pip_install "datumaro==1.13.*" ;;
    browser)  # for the page of `adapt show`; conda-forge has no Chromium
      if ! command -v chromium >/dev/null; then
        ((EUID)) && as_root=sudo || as_root=
        $as_root apt-get update -qq
        $as_root apt-get install -qq -y --no-install-recommends chromium
      fi
      mkdir -p "$env" ;;
    *) echo "unknown environment: $name" >&2; exit 2 ;;
  esac
  touch "$env/.complete"
done
echo "$envs"
