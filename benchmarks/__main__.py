import argparse
from importlib.metadata import version

from numba.core.codegen import get_host_cpu_features

from benchmarks import (
    behaviour,
    datasets,
    diagnosis,
    dimension,
    headline,
    metrics,
    one_off,
    scale,
    specialists,
    workflow,
)
from benchmarks.harness import cpu_name

_TABLES = {
    "headline": lambda names: headline.run(names, avx2="+avx2" in get_host_cpu_features()),
    "one-off": lambda names: one_off.run(),
    "behaviour": behaviour.run,
    "pivots": lambda names: metrics.run_pivots(),
    "metrics": metrics.run_built_in,
    "workflow": workflow.run,
    **{table: lambda names, table=table: specialists.run(table) for table in specialists.TABLES},
    "dimension": lambda names: dimension.run_accuracy(),
    "dimension-speed": lambda names: dimension.run_speed(),
    "diagnosis": lambda names: diagnosis.run(),
    "large": lambda names: scale.run_large(),
    "sharded": lambda names: scale.run_sharded(),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Print the benchmark tables.")
    parser.add_argument("--tables", nargs="+", choices=list(_TABLES), default=list(_TABLES))
    parser.add_argument("--data", nargs="+", choices=list(datasets.MAIN), default=list(datasets.MAIN))
    options = parser.parse_args()

    packages = ("uncurse", "numba", "numpy", "faiss-cpu", "scikit-learn")
    print(f"{cpu_name()}; {', '.join(f'{package} {version(package)}' for package in packages)}")
    for table in options.tables:
        _TABLES[table](options.data)


if __name__ == "__main__":
    main()
