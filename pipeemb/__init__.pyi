from . import plot as plot
from .analysis.advice import Advice as Advice, advise as advise
from .analysis.benchmark import Benchmark as Benchmark
from .analysis.landscape import landscape as landscape
from .atlas import Atlas as Atlas, load_atlas as load_atlas
from .comparison import Comparison as Comparison, compare as compare
from .culling import Culling as Culling, cull as cull
from .data import Dataset as Dataset, read_dataset as read_dataset
from .distance import tree_distances as tree_distances
from .embed import Encoder as Encoder, correlate as correlate, load_encoder as load_encoder, train as train
from .errors import PipeembError as PipeembError
from .evaluate import register as register, to_sklearn as to_sklearn, to_source as to_source
from .explorer import Explorer as Explorer, explore as explore
from .importers import load_space as load_space, read_trials as read_trials
from .knowledge import (
    Knowledge as Knowledge,
    knowledge_from_trials as knowledge_from_trials,
    random_culling_loss as random_culling_loss,
    read_knowledge as read_knowledge,
)
from .optimise import search as search
from .optimise.exhaustive import evaluate_all as evaluate_all
from .optimise.sampler import Sampler as Sampler
from .pipeline import Pipeline as Pipeline
from .space import Space as Space
from .surrogate import Surrogate as Surrogate
from .trials import Trials as Trials
