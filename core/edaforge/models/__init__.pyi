from .base import Model as Model
from .bayesian import BayesianNetwork as BayesianNetwork
from .factor_graph import FactorGraph as FactorGraph
from .gaussian import GaussianNetwork as GaussianNetwork
