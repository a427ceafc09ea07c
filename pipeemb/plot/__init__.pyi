# No module shares a name with a function, as importing it would hide the function.
from .animation import animate as animate
from .benchmark_sheet import benchmark as benchmark
from .canvas import save as save
from .curves import best_so_far as best_so_far, hypervolume as hypervolume
from .details import neighbours as neighbours, pairs as pairs, zoom as zoom
from .embedding import correlations as correlations, fidelity as fidelity, learning_curves as learning_curves
from .journey_charts import journeys as journeys
from .knowledge import knowledge_map as knowledge_map
from .landscape_charts import (
    agreement as agreement,
    importance as importance,
    landscape as landscape,
    prediction as prediction,
)
from .landscape_maps import optima as optima, surface as surface
from .panels import comparison as comparison
from .run_sheet import summary as summary
from .spaces import culled as culled, regions as regions, space as space
from .tables.analyses import analysis_figures as analysis_figures
from .tables.marks import heat_map as heat_map
from .tables.studies import (
    critical_difference as critical_difference,
    rank_violins as rank_violins,
    study_ranks as study_ranks,
)
from .traces import trace as trace
from .trade_offs import front as front, trial_curves as trial_curves
from .tree_drawing import tree as tree
from .whereabouts import optimisers as optimisers
