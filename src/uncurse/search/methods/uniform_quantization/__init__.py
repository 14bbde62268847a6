"""Lower bounds on Manhattan and Chebyshev distances, from coordinates rounded to one grid."""
