from .base import Model as Model
from .bayesian import BayesianNetwork as BayesianNetwork
from .decision_trees import DecisionTreeNetwork as DecisionTreeNetwork
from .factor_graph import FactorGraph as FactorGraph
from .fitness import FitnessNetwork as FitnessNetwork
from .gaussian import GaussianNetwork as GaussianNetwork
from .mixed import MixedNetwork as MixedNetwork
from .mixture import GaussianMixture as GaussianMixture
