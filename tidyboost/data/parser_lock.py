"""The lock that every use of Python's parser holds."""

import threading

# Python 3.11 raises SystemError when two threads build syntax trees at once.
PARSER_LOCK = threading.RLock()
