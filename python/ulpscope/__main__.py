"""`python -m ulpscope`: the program, with this Python for its operators."""

import os
import sys

from ._binary import environment, program

os.execve(program(), ["ulpscope", *sys.argv[1:]], environment())
