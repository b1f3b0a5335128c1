from .reading import parse_override as parse_override
from .reading import read_settings as read_settings
from .schema import AssignmentSettings as AssignmentSettings
from .schema import CommonSettings as CommonSettings
