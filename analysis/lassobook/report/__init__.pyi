from .record import CheckError as CheckError
from .record import Recorder as Recorder
