# The public namespace. Editors and mypy read it, and `__init__.py` loads names from it.

from .console import RunError as RunError
from .console import tf as tf
from .environments import Environment as Environment
from .environments import Purpose as Purpose
from .environments import ResumableEnvironment as ResumableEnvironment
from .environments import Task as Task
from .episodes import Episodes as Episodes
from .episodes import VectorEnvironment as VectorEnvironment
from .episodes import evaluate as evaluate
from .flags import define_run_flags as define_run_flags
from .flags import define_sizes as define_sizes
from .flags import flags_parser as flags_parser
from .flags import read_flag_file as read_flag_file
from .launch import start_run as start_run
from .run import Run as Run
from .spaces import LARGE_IMAGE as LARGE_IMAGE
from .spaces import ActionSpace as ActionSpace
from .spaces import ObservationSpace as ObservationSpace
from .training import Normalizer as Normalizer
from .training import ReplayBuffer as ReplayBuffer
from .training import ReturnCache as ReturnCache
from .training import Selection as Selection
from .training import Snapshot as Snapshot
from .training import Transitions as Transitions
from .training import block as block
from .training import ramp as ramp
