from .errors import Cancelled as Cancelled
from .errors import InputError as InputError
from .progress import Monitor as Monitor
from .settings import Settings as Settings
from .cut import Energy as Energy
from .cut import SquareRoot as SquareRoot
from .cut import Truncated as Truncated
from .cut import minimize as minimize
