"""The estimators in formats/1-estimators.pickle. Running this file under version 0.1.0 saved them."""

import pickle
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from uncurse.sklearn import KNeighborsClassifier, KNeighborsRegressor, KNeighborsTransformer

FILE = Path(__file__).parent / "formats" / "1-estimators.pickle"
ROWS = (np.arange(24).reshape(8, 3) * 7 % 11) / 10
WORDS = ["one", "two", "three", "tree", "ten", "on", "too", "free"]
TARGET = np.arange(8) % 3
CASES = [
    (KNeighborsClassifier(3), ROWS),
    (KNeighborsClassifier(3), WORDS),
    (KNeighborsRegressor(3, metric="haversine"), ROWS[:, :2]),
    (KNeighborsRegressor(3, metric="precomputed"), ROWS @ ROWS.T),
    (KNeighborsTransformer(n_neighbors=3, metric="cosine"), csr_array(ROWS)),
]

if __name__ == "__main__":
    FILE.write_bytes(pickle.dumps([estimator.fit(samples, TARGET) for estimator, samples in CASES]))
