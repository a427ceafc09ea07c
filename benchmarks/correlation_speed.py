"""Time the paper's check for one model and aggregation: five samples of 5,000, all pairs, with controls."""

import resource
import sys
import time

import pipeemb as pe


def main():
    cpu, wall = time.process_time(), time.perf_counter()
    table = pe.correlate(pe.load_encoder("classic"), samples=5, size=5000, aggregates=["sum"])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(table.to_string(index=False, float_format="{:.4f}".format))
    print(f"{time.perf_counter() - wall:.0f} s, {time.process_time() - cpu:.0f} CPU s, {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
