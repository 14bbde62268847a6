import argparse
from importlib.metadata import version

from benchmarks import (
    approximate,
    behaviour,
    costly,
    datasets,
    diagnosis,
    dimension,
    headline,
    interfaces,
    lone,
    metrics,
    one_off,
    peak,
    plans,
    promise,
    scale,
    series,
    specialists,
    tasks,
    treatment,
    wide,
    wide_tasks,
    workflow,
)
from benchmarks.harness import cpu_name

_TABLES = {
    "headline": lambda options: headline.run(options.data),
    "one-off": lambda options: one_off.run(),
    "lone": lambda options: lone.run(),
    "approximate": lambda options: approximate.run(options.embeddings),
    "promise": lambda options: promise.run(),
    "plans": lambda options: plans.run(options.seed),
    "wide": lambda options: wide.run(options.seed),
    "few-items": lambda options: wide.run_few_items(),
    "wide-tasks": lambda options: wide_tasks.run(options.seed),
    "interfaces": lambda options: interfaces.run(),
    "peak": lambda options: peak.run(),
    "behaviour": lambda options: behaviour.run(options.data),
    "pivots": lambda options: metrics.run_pivots(),
    "costly": lambda options: costly.run(),
    "series": lambda options: series.run(),
    "metrics": lambda options: metrics.run_built_in(options.data),
    "workflow": lambda options: workflow.run(options.data),
    **{table: lambda options, table=table: specialists.run(table) for table in specialists.TABLES},
    "dimension": lambda options: dimension.run_accuracy(),
    "fields": lambda options: dimension.run_fields(),
    "mixtures": lambda options: dimension.run_mixtures(),
    **{table: lambda options, run=run: run() for table, run in (treatment.TABLES | tasks.TABLES).items()},
    "dimension-speed": lambda options: dimension.run_speed(),
    "diagnosis": lambda options: diagnosis.run(),
    "large": lambda options: scale.run_large(),
    "sharded": lambda options: scale.run_sharded(),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Print the benchmark tables.")
    parser.add_argument("--tables", nargs="+", choices=list(_TABLES), default=list(_TABLES))
    parser.add_argument("--data", nargs="+", choices=list(datasets.MAIN), default=list(datasets.MAIN))
    sets = list(approximate.SETS)
    parser.add_argument("--embeddings", nargs="+", choices=sets, default=sets, help="for approximate search")
    parser.add_argument("--seed", type=int, default=4000, help="the first of the random workloads")
    options = parser.parse_args()

    packages = ("uncurse", "numba", "numpy", "faiss-cpu", "scikit-learn")
    print(f"{cpu_name()}; {', '.join(f'{package} {version(package)}' for package in packages)}")
    for table in options.tables:
        _TABLES[table](options)


if __name__ == "__main__":
    main()
