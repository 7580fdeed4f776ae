"""The pipelines that facevote is measured against. They import nothing of facevote: see benchmarks/requirements.txt."""

import os

# Each is read when its library is imported. ONNX Runtime otherwise sends telemetry.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
