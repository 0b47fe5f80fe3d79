"""A SIMT interpreter: one NumPy array for each register, with an element for each thread.

`machine` holds a launch's state and `scheduler` decides which threads run. A module of
`instructions` turns an instruction, on its first execution, into a function of the active threads.
"""
