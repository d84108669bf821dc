"""Agreement statistics on arrays, with intervals from resampling instances. Needs no Django.

Every function takes parallel arrays, in any order, with NaN for a missing score:

    >>> from flaskeval.agreement import alpha
    >>> alpha(units=["a", "a", "b", "b"], scores=[1, 2, 2, 1]).nominal.value
    -0.5

Where several units belong to one instance, pass `instances`, so that they are resampled together. Figures that were
given the same `Resamples` are paired: subtract their `draws` for the interval of their difference.
"""

from flaskeval.agreement.alpha import Agreement, alpha
from flaskeval.agreement.correlation import Correlation, correlate
from flaskeval.agreement.estimate import Estimate
from flaskeval.agreement.means import group_means, mean_of_means
from flaskeval.agreement.resampling import Resamples

__all__ = ["Agreement", "Correlation", "Estimate", "Resamples", "alpha", "correlate", "group_means", "mean_of_means"]
