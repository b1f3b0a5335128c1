from .comparison import Comparison as Comparison
from .comparison import MethodResult as MethodResult
from .comparison import compare_methods as compare_methods
from .verdicts import classify_difference as classify_difference
from .verdicts import classify_output as classify_output
