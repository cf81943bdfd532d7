from .assessment import assess as assess
from .candidates import grid as grid
from .errors import InputError as InputError
from .findings import Check as Check
from .models.formula import Formula as Formula
from .models.linear import LeastSquares as LeastSquares
from .models.linear import Polynomial as Polynomial
from .models.local import KernelSmoother as KernelSmoother
from .models.local import KNearest as KNearest
from .models.plug_in import PlugIn as PlugIn
from .models.splines import RegressionSpline as RegressionSpline
from .models.splines import SmoothingSpline as SmoothingSpline
from .models.subsets import BestSubset as BestSubset
from .models.subsets import Stepwise as Stepwise
from .nesting import NestedTest as NestedTest
from .nesting import nested_test as nested_test
from .result import Assessment as Assessment
from .scoring import Score as Score
from .scoring import score as score
from .search import SearchCV as SearchCV
from .smoothers import leverage as leverage
from .smoothers import smoother_matrix as smoother_matrix
from .splits import holdout as holdout
from .validation import Validation as Validation
from .validation import validate as validate

__version__: str
