from agentnb import codecs
from agentnb.core.errors import WriteConflict
