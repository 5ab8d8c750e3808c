"""`python -m samebits`: one line by which two machines can be compared."""

import argparse
import sys

import samebits


def main() -> None:
    argparse.ArgumentParser(
        prog="python -m samebits",
        description="Print the version, order, ISAs, threads and the self-test's hash.",
    ).parse_args()
    machine = (
        f"samebits {samebits.__version__} order={samebits.ORDER} isa={samebits.get_isa()} "
        f"isas={','.join(samebits.available_isas())} threads={samebits.get_num_threads()}"
    )
    try:
        print(f"{machine} self-test={samebits.self_test():016x}")
    except RuntimeError as failure:
        sys.exit(f"{machine} self-test=FAILED: {failure}")


if __name__ == "__main__":
    main()
