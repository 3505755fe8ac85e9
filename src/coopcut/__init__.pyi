from .errors import Cancelled as Cancelled
from .errors import InputError as InputError
from .progress import Monitor as Monitor
from .settings import Settings as Settings
