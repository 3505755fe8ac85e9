from .colors import LABEL_COLORS as LABEL_COLORS
from .colors import label_colors as label_colors
from .splitting.automatic import split_objects as split_objects
from .splitting.cleaning import clean_objects as clean_objects
from .splitting.dabs import divide_objects as divide_objects
from .table import Measurement as Measurement
from .table import Measurements as Measurements
from .table import measure_objects as measure_objects
