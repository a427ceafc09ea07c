from .build import to_sklearn as to_sklearn
from .folds import make_folds as make_folds
from .landmarks import LANDMARKERS as LANDMARKERS, landmark as landmark
from .metrics import METRICS as METRICS
from .registry import load_plugins as load_plugins, register as register
from .scoring import score as score
from .source import to_source as to_source
from .spaces import imputes_itself as imputes_itself, require_registered as require_registered
from .validity import Validity as Validity
