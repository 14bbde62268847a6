"""scikit-learn's neighbour estimators, on an exact `Index`: change the import, and nothing else."""

from uncurse.sklearn.dimension import IntrinsicDimension
from uncurse.sklearn.predictors import KNeighborsClassifier, KNeighborsRegressor
from uncurse.sklearn.unsupervised import KNeighborsTransformer, NearestNeighbors, RadiusNeighborsTransformer

__all__ = [
    "IntrinsicDimension",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "NearestNeighbors",
    "RadiusNeighborsTransformer",
]
