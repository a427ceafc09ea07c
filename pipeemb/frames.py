"""What pipeemb takes from pandas everywhere: a type for text that suits both its versions, and ranks."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

# pandas 3 calls this "str". To pandas 2 that name means to spell a missing value out, as "nan" or "None".
TEXT = pd.StringDtype(na_value=np.nan)


def ranked(values: ArrayLike) -> np.ndarray:
    """Ranks from 1, with ties at their mean. scipy.stats has this too, but takes half a second to import."""
    return pd.Series(np.asarray(values, float)).rank().to_numpy(copy=True)
