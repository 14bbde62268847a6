"""scikit-learn's neighbour estimators, on an exact `Index`: change the import, and nothing else."""

from uncurse.sklearn.clustering import DBSCAN, HDBSCAN
from uncurse.sklearn.dimension import IntrinsicDimension
from uncurse.sklearn.outlier_factor import LocalOutlierFactor
from uncurse.sklearn.predictors import KNeighborsClassifier, KNeighborsRegressor
from uncurse.sklearn.treatment import Treatment
from uncurse.sklearn.unsupervised import KNeighborsTransformer, NearestNeighbors, RadiusNeighborsTransformer

__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "IntrinsicDimension",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "LocalOutlierFactor",
    "NearestNeighbors",
    "RadiusNeighborsTransformer",
    "Treatment",
]
