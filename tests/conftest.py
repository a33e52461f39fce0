import os

# The tests run two at a time, and their subprocesses inherit this.
os.environ.setdefault("OMP_NUM_THREADS", "1")
