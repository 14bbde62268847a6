import argparse
from importlib.metadata import version

from numba.core.codegen import get_host_cpu_features

from benchmarks import behaviour, datasets, headline, one_off
from benchmarks.harness import cpu_name


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Print the benchmark tables.")
    tables = ["headline", "one-off", "behaviour"]
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--data", nargs="+", choices=list(datasets.MAIN), default=list(datasets.MAIN))
    options = parser.parse_args()

    packages = ("uncurse", "numba", "numpy", "faiss-cpu", "scikit-learn")
    print(f"{cpu_name()}; {', '.join(f'{package} {version(package)}' for package in packages)}")
    if "headline" in options.tables:
        headline.run(options.data, avx2="+avx2" in get_host_cpu_features())
    if "one-off" in options.tables:
        one_off.run()
    if "behaviour" in options.tables:
        behaviour.run(options.data)


if __name__ == "__main__":
    main()
