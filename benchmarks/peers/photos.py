"""YuNet on photos. Reads their paths from standard input, and prints each one's CPU time and rows [box, score]."""

import argparse
import json
import sys
import time

import cv2

from benchmarks.peers import runtimes
from benchmarks.peers.yunet import YuNet


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers.photos", description=__doc__)
    parser.add_argument("yunet")
    parser.add_argument("runtime", choices=runtimes.RUNTIMES)
    parser.add_argument("floor", type=float)
    parser.add_argument("--fixed-shapes", action="store_true")
    options = parser.parse_args()
    detect = YuNet(options.yunet, options.runtime, options.floor, fixed_shapes=options.fixed_shapes)
    for path in sys.stdin:
        image = cv2.imread(path.rstrip("\n"))
        assert image is not None
        began_s = time.process_time()
        rows = detect(image)
        print(json.dumps([time.process_time() - began_s, rows.tolist()]))


if __name__ == "__main__":
    main()
