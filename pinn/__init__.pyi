from .fitting import fit as fit
from .identification import identify as identify
from .report import Report as Report
from .storage import load as load
from .surrogate import Surrogate as Surrogate
from .training.paper import PaperRecipe as PaperRecipe
