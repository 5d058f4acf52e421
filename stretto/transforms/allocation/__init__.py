"""Register allocation (`allocate.py`) and the stack frame (`lower_frame.py`)."""
