"""MediaPipe and deface (CenterFace) as detectors on a labelled clip: CPU time a frame, and IDF1 linked by overlap.

MediaPipe 0.10.21 is the release used here, because it still ships its face models. Keep both off the network:

    python -m venv .tools/reference
    .tools/reference/bin/pip install mediapipe==0.10.21 deface==1.5.0 av onnx onnxruntime scipy
    unshare -rn .tools/reference/bin/python -m benchmarks.peers.reference doorway.mp4
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.peers import tune
from benchmarks.peers.frames import PyAvFrame
from benchmarks.peers.regions import Detector
from benchmarks.peers.runtimes import Image, one_thread_options
from benchmarks.scoring import Rows

FLOOR = tune.SCORES[0]


def mediapipe_detector(*, full_range: bool) -> Detector:
    from mediapipe.python.solutions.face_detection import FaceDetection

    detector = FaceDetection(min_detection_confidence=FLOOR, model_selection=int(full_range))

    def detect(image: Image) -> Rows:
        rows = []
        for face in detector.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).detections or []:
            box = face.location_data.relative_bounding_box
            rows.append([box.xmin, box.ymin, box.width, box.height, face.score[0]])
        return np.reshape(rows, (-1, 5)) * [*image.shape[1::-1] * 2, 1]

    return detect


def deface_detector() -> Detector:
    import onnx
    import onnxruntime
    from deface.centerface import CenterFace, default_onnx_path

    detector = CenterFace(backend="onnxrt", override_execution_provider="CPUExecutionProvider")
    # deface has no setting for threads, and a pool's spinning would be charged to it.
    model = CenterFace.dynamicize_shapes(onnx.load(default_onnx_path)).SerializeToString()
    detector.sess = onnxruntime.InferenceSession(model, one_thread_options(), providers=["CPUExecutionProvider"])

    def detect(image: Image) -> Rows:
        rows = detector(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), FLOOR)[0].astype(float)
        rows[:, 2:4] -= rows[:, :2]
        return rows

    return detect


def measure(clip: Path, detect: Detector) -> str:
    costs_s = []

    def timed(frame: PyAvFrame) -> Rows:
        image = frame.bgr()
        began_s = time.process_time()
        found = detect(image)
        costs_s.append(time.process_time() - began_s)
        return found

    recording = tune.record(clip, timed)
    return f"detecting {1000 * np.mean(costs_s):.1f} ms a frame, {tune.climb_overlap(recording)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path)
    clip = parser.parse_args().clip
    cv2.setNumThreads(1)
    print("MediaPipe, short range:", measure(clip, mediapipe_detector(full_range=False)), flush=True)
    print("MediaPipe, full range:", measure(clip, mediapipe_detector(full_range=True)), flush=True)
    print("deface:", measure(clip, deface_detector()))


if __name__ == "__main__":
    main()
