"""Train the default encoder for each space, and score it on held-out pipelines beside the controls."""

import argparse
import time

import pipeemb as pe


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spaces", nargs="*", default=["classic"], help="shipped names or files")
    parser.add_argument("--size", type=int, default=1500, help="held-out pipelines")
    parser.add_argument("--aggregate", default="sum", help="what to train for and to score")
    options = parser.parse_args()
    print("| Space | Cost | Steps | Seconds (CPU) | Spearman | Recall | Token counts | One-hot |")
    print("| --- " * 8 + "|")
    for source in options.spaces:
        space = pe.load_space(source)
        cpu, wall = time.process_time(), time.perf_counter()
        encoder = pe.train(space, aggregate=options.aggregate)
        seconds = f"{time.perf_counter() - wall:.0f} ({time.process_time() - cpu:.0f})"
        table = pe.correlate(encoder, samples=1, size=options.size, aggregates=[options.aggregate])
        ours, *controls = table[table["metric"] == "euclidean"].itertuples()
        scores = [
            f"{score:.3f}" for score in (ours.spearman, ours.recall, *(row.spearman for row in controls))
        ]
        cells = [source, encoder.cost, str(encoder.history[-1]["step"]), seconds, *scores]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
