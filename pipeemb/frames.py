"""What differs between the versions of pandas that pipeemb runs on."""

import numpy as np
import pandas as pd

# pandas 3 calls this "str". To pandas 2 that name means to spell a missing value out, as "nan" or "None".
TEXT = pd.StringDtype(na_value=np.nan)
