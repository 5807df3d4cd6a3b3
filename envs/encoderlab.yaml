# For `--sdm conda`. On Linux, pip's torch is the CUDA build, which also runs without a GPU.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - -r requirements.txt
